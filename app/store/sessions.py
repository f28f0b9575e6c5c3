"""What one participant's session reads and writes.

The statements that run on every trial are built once, which halves their cost.
"""

from typing import Any

from sqlalchemy import bindparam, select, update

from app.store.models import (
    Base,
    BoothRow,
    CalibrationRow,
    EventRow,
    ParticipantRow,
    ReplyRow,
    TrackRow,
    TrialRow,
    VersionRow,
    db,
)

_PARTICIPANTS, _TRIALS = (Base.metadata.tables[name] for name in ("participant", "trial"))
_PARTICIPANT = (
    select(ParticipantRow, VersionRow.digest)
    .outerjoin(VersionRow, ParticipantRow.version_id == VersionRow.id)
    .where(ParticipantRow.token == bindparam("link"))
    .execution_options(populate_existing=True)
)
_LOCK = update(_PARTICIPANTS).filter_by(token=bindparam("link")).values(step=_PARTICIPANTS.c.step)
_BOOTH = select(BoothRow).filter_by(token=bindparam("cookie"))
_TRIAL = select(TrialRow).filter_by(participant_id=bindparam("who"), step=bindparam("at"))
_TRACKS = select(TrackRow).filter_by(participant_id=bindparam("who"), block=bindparam("block"))
_PLAY = (
    update(_TRIALS)
    .filter_by(participant_id=bindparam("who"), step=bindparam("at"), answered_at=None)
    .values(plays=_TRIALS.c.plays + 1)
)


def participant_and_digest(token: str) -> tuple[ParticipantRow | None, str | None]:
    """The digest is that of the version which they have started, if any."""
    participant, digest = db.session.execute(_PARTICIPANT, {"link": token}).first() or (None, None)
    return participant, digest


def participant_by_token(token: str) -> ParticipantRow | None:
    return participant_and_digest(token)[0]


def lock_participant(token: str) -> None:
    """Hold the participant until the transaction ends, so that two answers to one step take turns."""
    db.session.connection().execute(_LOCK, {"link": token})


def booth_by_token(token: str) -> BoothRow | None:
    return db.session.scalar(_BOOTH, {"cookie": token})


def calibration_by_id(calibration_id: int) -> CalibrationRow:
    return db.session.get_one(CalibrationRow, calibration_id)


def trial_at(participant_id: int, step: int) -> TrialRow | None:
    return db.session.scalar(_TRIAL, {"who": participant_id, "at": step})


def reply_at(participant_id: int, step: int) -> ReplyRow | None:
    return db.session.get(ReplyRow, (participant_id, step))


def trial_numbered(participant_id: int, number: int) -> TrialRow | None:
    return db.session.scalar(select(TrialRow).filter_by(participant_id=participant_id, number=number))


def tracks_of(participant_id: int, block: str) -> list[TrackRow]:
    return list(db.session.scalars(_TRACKS, {"who": participant_id, "block": block}))


def add(row: TrialRow | TrackRow | ReplyRow | EventRow) -> None:
    db.session.add(row)


def record_play(participant_id: int, step: int, **values: Any) -> None:
    db.session.connection().execute(_PLAY, {"who": participant_id, "at": step, **values})
