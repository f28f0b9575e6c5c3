"""Brings a database's schema up to date. `python -m app.store.schema "What changed"` drafts a migration."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect, text

from app.store.engines import database_url, open_engine
from app.store.models import Base
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent.parent / "migrations"
_POSTGRESQL_LOCK = 0xEA4BE


def latest_revision() -> str:
    """Revisions are numbered, and each file starts with its number. Reading that spares importing Alembic."""
    return max(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    """None for an empty database. One that a later release has written is refused."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision > latest_revision():
        raise EarbenchError(
            f"This database was written by a newer Earbench (schema {revision}; this one knows up to "
            f"{latest_revision()}). Nothing was changed. Upgrade Earbench to open it."
        )
    return revision


def migrate(engine: Engine, revision: str = "head") -> None:
    """All or nothing, and one process at a time."""
    from alembic import command

    with _alembic(engine) as config:
        command.upgrade(config, revision)


@contextmanager
def _alembic(engine: Engine) -> Iterator["Config"]:
    from alembic.config import Config

    with engine.connect() as connection:
        connection.detach()  # its settings must not return to the pool
        if engine.name == "sqlite":
            # SQLite alters a table by dropping it, which with foreign keys on would empty the tables below it.
            for statement in ("PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
        config = Config(attributes={"connection": connection, "metadata": Base.metadata})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        yield config
        connection.commit()


if __name__ == "__main__":
    from alembic.command import revision as draft

    with _alembic(open_engine(database_url())) as drafting:
        draft(drafting, sys.argv[1], autogenerate=True, rev_id=f"{int(latest_revision()) + 1:04d}")
