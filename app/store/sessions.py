"""What one participant's session reads and writes."""

from typing import Any

from sqlalchemy import select, update

from app.store.models import (
    BoothRow,
    CalibrationRow,
    EventRow,
    ParticipantRow,
    ReplyRow,
    TrackRow,
    TrialRow,
    db,
)


def participant_by_token(token: str) -> ParticipantRow | None:
    return db.session.scalar(select(ParticipantRow).filter_by(token=token))


def lock_participant(token: str) -> ParticipantRow | None:
    """Hold the participant until the transaction ends, so that two answers to one step take turns."""
    query = (
        update(ParticipantRow)
        .filter_by(token=token)
        .values(step=ParticipantRow.step)
        .returning(ParticipantRow)
    )
    return db.session.scalar(query.execution_options(populate_existing=True, synchronize_session=False))


def booth_by_token(token: str) -> BoothRow | None:
    return db.session.scalar(select(BoothRow).filter_by(token=token))


def calibration_by_id(calibration_id: int) -> CalibrationRow:
    return db.session.get_one(CalibrationRow, calibration_id)


def trial_at(participant_id: int, step: int) -> TrialRow | None:
    return db.session.get(TrialRow, (participant_id, step))


def reply_at(participant_id: int, step: int) -> ReplyRow | None:
    return db.session.get(ReplyRow, (participant_id, step))


def trial_numbered(participant_id: int, number: int) -> TrialRow | None:
    return db.session.scalar(select(TrialRow).filter_by(participant_id=participant_id, number=number))


def tracks_of(participant_id: int, block: str) -> list[TrackRow]:
    return list(db.session.scalars(select(TrackRow).filter_by(participant_id=participant_id, block=block)))


def add(row: TrialRow | TrackRow | ReplyRow | EventRow) -> None:
    db.session.add(row)


def record_play(participant_id: int, step: int, **values: Any) -> None:
    query = update(TrialRow).filter_by(participant_id=participant_id, step=step, answered_at=None)
    db.session.execute(
        query.values(plays=TrialRow.plays + 1, **values).execution_options(synchronize_session=False)
    )
