"""A study's results, read in order and in pieces."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import select

from app.store.models import ParticipantRow, TrialRow, VersionRow, db


def versions_of(study_id: int) -> Sequence[VersionRow]:
    return db.session.scalars(
        select(VersionRow).filter_by(study_id=study_id).order_by(VersionRow.number)
    ).all()


def participants_of(study_id: int) -> Sequence[ParticipantRow]:
    """Everyone enrolled, without try-outs."""
    query = select(ParticipantRow).filter_by(study_id=study_id).where(ParticipantRow.seat.is_not(None))
    return db.session.scalars(query.order_by(ParticipantRow.id)).all()


def finished_trials(participant_id: int) -> Iterator[Any]:
    """Rows with the attributes of a TrialRow, but for its recipe."""
    columns = [column for column in TrialRow.__table__.columns if column.name != "recipe"]
    query = select(*columns).filter_by(participant_id=participant_id).where(TrialRow.answered_at.is_not(None))
    return iter(db.session.execute(query.order_by(TrialRow.step)))
