"""Opens the database, and brings its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask
from flask_migrate import Migrate, upgrade
from sqlalchemy import URL, event, make_url

from app.folders import data_folder
from app.store.models import SecretRow, db

MIGRATIONS = Path(__file__).parent.parent / "migrations"


def database_url() -> URL:
    if url := os.environ.get("EARBENCH_DATABASE_URL"):
        return make_url(url)
    return URL.create("sqlite", database=str(data_folder() / "earbench.sqlite"))


def connect(app: Flask) -> None:
    app.config["SQLALCHEMY_DATABASE_URI"] = database_url()
    db.init_app(app)
    Migrate(app, db, directory=str(MIGRATIONS), render_as_batch=True)
    with app.app_context():
        if db.engine.name == "sqlite":
            event.listen(db.engine, "connect", _configure_sqlite)
        upgrade()


def secret_key() -> str:
    """Made at random when the database was."""
    return db.session.get_one(SecretRow, "cookies").value


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # synchronous=FULL makes each commit survive a power cut. secure_delete lets withdrawal really erase.
    for pragma in (
        "busy_timeout=30000",
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def transaction() -> Iterator[None]:
    """All of the changes inside are stored, or none."""
    try:
        yield
        db.session.commit()
    except BaseException:
        db.session.rollback()
        raise
