"""Backups, restoring, and moving to another database.

A backup is a zip file of `earbench.sqlite` and `recordings/`, whichever database the lab uses.
"""

import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Engine, select
from sqlalchemy.exc import DatabaseError

from app.durable import durable_file, put_in_place
from app.folders import data_folder, recordings_folder
from app.store.copying import at_one_moment, copy_rows, opened, overwrite, write_snapshot
from app.store.engines import sqlite_url
from app.store.in_use import without_servers
from app.store.models import BoothRow, StudyRow, TrialRow, now
from app.store.schema import migrate, revision_of
from auditory.errors import EarbenchError

_DATABASE = "earbench.sqlite"


def dated_backup_path(reason: str) -> Path:
    return data_folder() / "backups" / f"{now():%Y-%m-%dT%H%M%S.%f}-{reason}.zip"


def write_backup(engine: Engine, path: Path) -> None:
    """One moment of the database, taken without holding up any session."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".earbench-") as scratch:
        snapshot, partial = Path(scratch, _DATABASE), Path(scratch, "backup.zip")
        write_snapshot(engine, snapshot)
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
        with opened(sqlite_url(folder / _DATABASE)) as source:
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
            overwrite(engine, source)
    return earlier


@without_servers()
def move(engine: Engine, url: URL) -> None:
    """Copy everything to an empty database. The one copied from is left as it is."""
    with opened(url) as target, at_one_moment(engine) as reading:
        if _holds_data(target):
            raise EarbenchError("That database already holds a lab's data.")
        migrate(target)
        copy_rows(reading, target)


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
