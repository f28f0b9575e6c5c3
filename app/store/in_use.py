"""Whether a server is using the data folder. SQLite's lock works on any system, and ends with its process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

from app.folders import data_folder
from auditory.errors import EarbenchError


@cache
def mark_in_use() -> sqlite3.Connection:
    """For as long as this process lives. Any number of servers can."""
    return _locked(
        "BEGIN; SELECT * FROM sqlite_master", "The data are being restored or moved. Try again after that."
    )


@contextmanager
def without_servers() -> Iterator[None]:
    with closing(
        _locked("BEGIN EXCLUSIVE", "Stop the server first, or answers given meanwhile would be lost.")
    ):
        yield


def _locked(statements: str, refusal: str) -> sqlite3.Connection:
    connection = sqlite3.connect(data_folder() / "in-use", timeout=1)
    try:
        connection.executescript(statements)
    except sqlite3.OperationalError as error:
        connection.close()
        raise EarbenchError(refusal if error.sqlite_errorname == "SQLITE_BUSY" else str(error)) from error
    return connection
