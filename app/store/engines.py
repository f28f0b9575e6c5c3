"""Which database to use, and how each kind is set up."""

import os
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from app.folders import data_folder
from auditory.errors import EarbenchError

# synchronous=FULL makes each commit survive a power cut. secure_delete lets withdrawal really erase.
_SQLITE_PRAGMAS = ("busy_timeout=30000", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_SQLITE_DURABLE_ON_MACOS = "fullfsync=ON"


def database_url() -> URL:
    address = os.environ.get("EARBENCH_DATABASE_URL")
    return postgresql_url(address) if address else sqlite_url(data_folder() / "earbench.sqlite")


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def postgresql_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if not (url and url.get_backend_name() in ("postgres", "postgresql")):
        raise EarbenchError("A database's address must look like postgresql://USER:PASSWORD@HOST/NAME.")
    try:
        import psycopg  # noqa: F401
    except ImportError as error:
        raise EarbenchError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from error
    return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})


#: An error's text must not repeat a statement's values, which may be tokens.
ENGINE_OPTIONS = {"hide_parameters": True}


def open_engine(url: URL) -> Engine:
    return configured(create_engine(url, **ENGINE_OPTIONS))


def configured(engine: Engine) -> Engine:
    if engine.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in (*_SQLITE_PRAGMAS, _SQLITE_DURABLE_ON_MACOS):
        connection.execute(f"PRAGMA {pragma}")
