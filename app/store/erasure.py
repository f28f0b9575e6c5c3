"""Removes a participant from the database's files, and not only from its tables."""

import sqlite3
from contextlib import closing

from sqlalchemy import delete

from app.store.models import ParticipantRow, SecretRow, db

_PENDING = "log holds erased rows"
# Emptying the log keeps writers out while it waits for readers, so it must give up before a booth would notice.
_WAIT_S = 0.05


def erase_participant(participant_id: int) -> None:
    """Call `empty_log` once this is committed."""
    db.session.execute(delete(ParticipantRow).filter_by(id=participant_id))
    if db.engine.name == "sqlite":
        db.session.merge(SecretRow(name=_PENDING, value=""))


def empty_log() -> bool:
    """SQLite's write-ahead log keeps old copies of erased rows. False if a reader keeps it from being emptied."""
    if not db.session.get(SecretRow, _PENDING):
        return True
    db.session.commit()
    with closing(sqlite3.connect(str(db.engine.url.database), timeout=_WAIT_S)) as connection:
        busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if not busy:
        db.session.execute(delete(SecretRow).filter_by(name=_PENDING))
        db.session.commit()
    return not busy
