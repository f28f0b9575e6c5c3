"""A study's results, read in order and in pieces."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Select, Text, cast, func, select, type_coerce

from app.store.models import EventRow, ParticipantRow, ReplyRow, TrackRow, TrialRow, VersionRow, db

_FINISHED = TrialRow.answered_at.is_not(None)
_ROWS_AT_ONCE = 100  # more would keep waking the garbage collector, which then takes a quarter of the time


def versions_of(study_id: int) -> Sequence[VersionRow]:
    return db.session.scalars(
        select(VersionRow).filter_by(study_id=study_id).order_by(VersionRow.number)
    ).all()


def participants_of(study_id: int) -> Sequence[ParticipantRow]:
    """Everyone enrolled, without try-outs."""
    query = select(ParticipantRow).filter_by(study_id=study_id).where(ParticipantRow.seat.is_not(None))
    return db.session.scalars(query.order_by(ParticipantRow.id)).all()


def finished_trials(participant_id: int, names: Iterable[str]) -> Iterator[Sequence[Any]]:
    """In batches. Of each trial that is over: the named fields, its time, and its `columns` as JSON text.

    Values come as the driver gives them, which is quicker: SQLite's flags are numbers, and its times are text.
    """
    fields = [type_coerce(TrialRow.__table__.columns[name], Text) for name in (*names, "answered_at")]
    query = select(*fields, cast(TrialRow.columns, Text))
    query = query.where(TrialRow.participant_id == participant_id, _FINISHED).order_by(TrialRow.step)
    return db.session.connection().execute(query).partitions(_ROWS_AT_ONCE)


def replies_of(study_id: int) -> Iterator[ReplyRow]:
    return iter(db.session.scalars(_of_study(select(ReplyRow), ReplyRow, study_id).order_by(ReplyRow.step)))


def events_of(study_id: int) -> Iterator[EventRow]:
    return iter(db.session.scalars(_of_study(select(EventRow), EventRow, study_id).order_by(EventRow.id)))


def tracks_of(study_id: int) -> Iterator[TrackRow]:
    query = _of_study(select(TrackRow), TrackRow, study_id)
    return iter(db.session.scalars(query.order_by(TrackRow.participant_id, TrackRow.block, TrackRow.name)))


def calibrated_tracks(study_id: int) -> set[tuple[int, str, str]]:
    """Participant, block and name of each staircase that a calibration was in force for from start to end."""
    track = (TrialRow.participant_id, TrialRow.block, TrialRow.track)
    query = _of_study(select(*track), TrialRow, study_id)
    query = query.where(TrialRow.track.is_not(None), TrialRow.correct.is_not(None)).group_by(*track)
    return set(
        map(tuple, db.session.execute(query.having(func.count(TrialRow.calibration_id) == func.count())))
    )


def _of_study(query: Select, table: Any, study_id: int) -> Select:
    return query.join(ParticipantRow, ParticipantRow.id == table.participant_id).where(
        ParticipantRow.study_id == study_id, ParticipantRow.seat.is_not(None)
    )
