"""Backups, restoring, and moving to another database.

A backup is a zip file of `earbench.sqlite` and `recordings/`, whichever database the lab uses.
"""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import JSON, URL, Connection, Engine, MetaData, func, select
from sqlalchemy.exc import DatabaseError

from app.durable import durable_file, put_in_place
from app.folders import data_folder, recordings_folder
from app.store.engines import open_engine, sqlite_url
from app.store.in_use import without_servers
from app.store.models import BoothRow, StudyRow, TrialRow, now
from app.store.schema import migrate, revision_of
from auditory.errors import EarbenchError

_DATABASE = "earbench.sqlite"
_BATCH_ROWS = 2000


def dated_backup_path(reason: str) -> Path:
    return data_folder() / "backups" / f"{now():%Y-%m-%dT%H%M%S.%f}-{reason}.zip"


def write_backup(engine: Engine, path: Path) -> None:
    """One moment of the database, taken without holding up any session."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".earbench-") as scratch:
        snapshot, partial = Path(scratch, _DATABASE), Path(scratch, "backup.zip")
        _snapshot(engine, snapshot)
        partial.touch(mode=0o600)
        with (
            durable_file(partial) as file,
            zipfile.ZipFile(
                file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive,
        ):
            archive.write(snapshot, _DATABASE)
            # Recordings never change, so those present after the snapshot are all that it can name.
            for recording in sorted(recordings_folder().glob("[!.]*/**/*")):
                archive.write(recording, recording.relative_to(data_folder()), zipfile.ZIP_STORED)
        put_in_place(partial, path)


@without_servers()
def restore(engine: Engine, path: Path, *, replace: bool) -> Path:
    """Put a backup in place of the lab's data. Returns the backup made of what was there."""
    with TemporaryDirectory(dir=data_folder(), prefix=".restore-") as scratch:
        folder = Path(scratch)
        _unpack(path, folder)
        with _opened(sqlite_url(folder / _DATABASE)) as source:
            _require_intact(source, path)
            migrate(source)
            if not replace and (_holds_data(engine) or any(recordings_folder().glob("[!.]*"))):
                raise EarbenchError("There are data here already. --replace backs them up and replaces them.")
            write_backup(engine, earlier := dated_backup_path("before-restore"))
            recordings_folder().mkdir(exist_ok=True)
            for recordings in (folder / "recordings").glob("*"):
                place = recordings_folder() / recordings.name
                if place.exists():
                    place.rename(folder / f"replaced-{place.name}")
                recordings.rename(place)
            with source.connect() as reading:
                _copy(reading, engine)
    return earlier


@without_servers()
def move(engine: Engine, url: URL) -> None:
    """Copy everything to an empty database. The one copied from is left as it is."""
    with _opened(url) as target, _at_one_moment(engine) as reading:
        if _holds_data(target):
            raise EarbenchError("That database already holds a lab's data.")
        migrate(target)
        _copy(reading, target)


@contextmanager
def _opened(url: URL) -> Iterator[Engine]:
    engine = open_engine(url)
    try:
        yield engine
    finally:
        engine.dispose()


@contextmanager
def _at_one_moment(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def _snapshot(engine: Engine, path: Path) -> None:
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    with _opened(sqlite_url(path)) as target, _at_one_moment(engine) as reading:
        migrate(target, revision_of(reading) or "head")
        _copy(reading, target)


def _copy(reading: Connection, target: Engine) -> None:
    """Replace the target's rows in one transaction. Tables are reflected, so any revision can be copied."""
    sources, targets = MetaData(), MetaData()
    with target.begin() as writing:
        sources.reflect(reading)
        targets.reflect(writing, only=[name for name in sources.tables if name != "alembic_version"])
        for table in reversed(targets.sorted_tables):
            writing.execute(table.delete())
        for table in targets.sorted_tables:
            for column in table.columns:
                column.type = JSON(none_as_null=True) if isinstance(column.type, JSON) else column.type
            rows = reading.execute(
                select(sources.tables[table.name]).execution_options(yield_per=_BATCH_ROWS)
            )
            for batch in rows.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in batch])
            if target.name == "postgresql" and "id" in table.columns:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writing.execute(select(func.setval(sequence, func.max(table.c.id))))


def _holds_data(engine: Engine) -> bool:
    """A first start adds the tour, which is nobody's work until someone takes it."""
    work = (select(StudyRow.id).where(StudyRow.name != "tour"), select(TrialRow.step), select(BoothRow.id))
    with engine.connect() as connection:
        return bool(revision_of(connection)) and any(
            connection.scalar(select(rows.exists())) for rows in work
        )


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if _DATABASE not in archive.namelist():
                raise EarbenchError(f"{path.name} is not a backup of Earbench: it holds no {_DATABASE}.")
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free / 2:
                raise EarbenchError(f"There is not enough free space to unpack and restore {path.name}.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise EarbenchError(f"{path.name} is damaged, or is not a backup: {error}") from error


def _require_intact(source: Engine, path: Path) -> None:
    try:
        with source.connect() as connection:
            intact = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok" and revision_of(
                connection
            )
    except DatabaseError:
        intact = False
    if not intact:
        raise EarbenchError(f"The database in {path.name} is damaged.")
