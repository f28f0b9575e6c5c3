"""The app's connection to its database."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flask import Flask
from sqlalchemy import Engine
from sqlalchemy.exc import DatabaseError, InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from app.store.backup import dated_backup_path, write_backup
from app.store.engines import ENGINE_OPTIONS, configured, database_url
from app.store.models import SecretRow, db
from app.store.schema import latest_revision, migrate, revision_of
from auditory.errors import EarbenchError

#: Faults that waiting can mend: a full disk, a database that is restarting or read-only, a lock held too long.
UNAVAILABLE = (OperationalError, InterfaceError, InternalError, PoolTimeoutError)


def connect(app: Flask) -> None:
    """Create or upgrade the database if it needs it. An upgrade starts with a backup."""
    app.config.update(SQLALCHEMY_DATABASE_URI=database_url(), SQLALCHEMY_ENGINE_OPTIONS=ENGINE_OPTIONS)
    db.init_app(app)
    with app.app_context():
        with configured(db.engine).connect() as connection:
            revision = revision_of(connection)
        if revision != latest_revision():
            if revision:
                write_backup(db.engine, dated_backup_path(f"before-schema-{latest_revision()}"))
            migrate(db.engine)
        if db.engine.name == "sqlite":
            # The mode is kept in the file. It cannot be set while another process writes, so each start tries.
            with suppress(OperationalError), db.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def engine() -> Engine:
    return db.engine


def disconnect() -> None:
    db.session.remove()
    db.engine.dispose()


def secret_key() -> str:
    """Made at random when the database was."""
    return db.session.get_one(SecretRow, "cookies").value


@contextmanager
def transaction() -> Iterator[None]:
    """All of the changes inside are stored, or none."""
    try:
        yield
        db.session.commit()
    except BaseException:
        db.session.rollback()
        raise


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, *UNAVAILABLE) as error:
        raise EarbenchError(f"The database cannot be used: {first_line(error)}") from error


def first_line(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
