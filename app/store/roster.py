"""What the console asks about studies and their listeners. No query here reads more than one listener's trials."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import case, delete, func, or_, select

from app.store.models import EventRow, ParticipantRow, ReplyRow, StudyRow, TrackRow, TrialRow, db

_IS_DATA = ParticipantRow.seat.is_not(None)
_STATUS = case(
    (ParticipantRow.excluded_because.is_not(None), "excluded"),
    (ParticipantRow.finished_at.is_not(None), "finished"),
    (ParticipantRow.hold == "stopped", "stopped"),
    (ParticipantRow.started_at.is_not(None), "started"),
    else_="waiting",
)
_LAST_ACTIVE = func.coalesce(ParticipantRow.answered_at, ParticipantRow.started_at)


def all_studies() -> Sequence[StudyRow]:
    return db.session.scalars(select(StudyRow).order_by(StudyRow.id.desc())).all()


def status_counts() -> dict[int, dict[str, int]]:
    """By study, how many listeners have each status."""
    statuses = select(ParticipantRow.study_id, _STATUS.label("status")).where(_IS_DATA).subquery()
    counts: dict[int, dict[str, int]] = {}
    for study_id, status, count in db.session.execute(select(statuses, func.count()).group_by(*statuses.c)):
        counts.setdefault(study_id, {})[status] = count
    return counts


def listeners_of(
    study_id: int, *, search: str = "", status: str = "", start: int = 0, limit: int | None = None
) -> tuple[Sequence[Any], int]:
    """Some (participant, status) pairs, and how many match in all."""
    query = select(ParticipantRow, _STATUS).where(ParticipantRow.study_id == study_id, _IS_DATA)
    if search:
        query = query.where(ParticipantRow.code.icontains(search, autoescape=True))
    if status:
        query = query.where(_STATUS.in_([status]))
    total = db.session.scalars(select(func.count()).select_from(query.subquery())).one()
    return db.session.execute(query.order_by(ParticipantRow.id).offset(start).limit(limit)).all(), total


def sendable(limit: int) -> dict[str, list[Any]]:
    """By study, the first listeners who could go to a booth: those under way, then those yet to start.

    The studies share `limit` evenly.
    """
    place = func.row_number().over(
        partition_by=ParticipantRow.study_id, order_by=(_LAST_ACTIVE.desc().nulls_last(), ParticipantRow.id)
    )
    ranked = (
        select(StudyRow.name, ParticipantRow.id, ParticipantRow.code, ParticipantRow.started_at)
        .add_columns(ParticipantRow.study_id, place.label("place"))
        .join_from(ParticipantRow, StudyRow)
        .where(_IS_DATA, _STATUS.in_(["waiting", "started"]), ParticipantRow.booth_id.is_(None))
        .subquery()
    )
    query = select(ranked).order_by(ranked.c.place, ranked.c.study_id.desc()).limit(limit)
    found: dict[str, list[Any]] = {}
    for row in db.session.execute(query):
        found.setdefault(row.name, []).append(row)
    return found


def running_elsewhere(since: datetime, *, start: int, limit: int) -> tuple[Sequence[ParticipantRow], int]:
    """Some of those who are at work, or paused, outside any booth, and how many there are."""
    query = select(ParticipantRow).where(
        _IS_DATA,
        ParticipantRow.booth_id.is_(None),
        ParticipantRow.finished_at.is_(None),
        ParticipantRow.hold.is_distinct_from("stopped"),
        or_(since < _LAST_ACTIVE, ParticipantRow.hold == "paused"),
    )
    total = db.session.scalars(select(func.count()).select_from(query.subquery())).one()
    return db.session.scalars(query.order_by(ParticipantRow.id).offset(start).limit(limit)).all(), total


def unstarted_with_limit_below(study_id: int, level_db_spl: float) -> Sequence[ParticipantRow]:
    query = select(ParticipantRow).filter_by(study_id=study_id, started_at=None)
    return db.session.scalars(query.where(ParticipantRow.comfort_limit_db_spl < level_db_spl)).all()


def data_stamp(study_id: int) -> list[int]:
    """Numbers that change when a study gains an answer, a listener, a note or an exclusion."""
    excluded = case((ParticipantRow.excluded_because.is_not(None), ParticipantRow.id), else_=0)
    own = (ParticipantRow.study_id == study_id, _IS_DATA)
    sums = db.session.execute(
        select(func.count(), func.sum(ParticipantRow.step), func.sum(excluded)).where(*own)
    )
    events = db.session.scalar(select(func.count()).select_from(EventRow).join(ParticipantRow).where(*own))
    return [int(number or 0) for number in (*sums.one(), events)]


def latest_trials(participant_id: int, limit: int) -> Sequence[Any]:
    """Answered trials, the oldest first."""
    names = ("block", "practice", "track", "track_value", "response", "button", "correct", "interrupted")
    query = (
        select(*(getattr(TrialRow, name) for name in names))
        .where(TrialRow.participant_id == participant_id, TrialRow.answered_at.is_not(None))
        .order_by(TrialRow.step.desc())
    )
    return db.session.execute(query.limit(limit)).all()[::-1]


def scores_by_block(participant_id: int) -> Sequence[Any]:
    """(block, scored trials, right answers), without practice."""
    query = (
        select(TrialRow.block, func.count(), func.count().filter(TrialRow.correct.is_(True)))
        .filter_by(participant_id=participant_id, practice=False)
        .where(TrialRow.correct.is_not(None))
    )
    return db.session.execute(query.group_by(TrialRow.block).order_by(func.min(TrialRow.step))).all()


def all_tracks(participant_id: int) -> Sequence[TrackRow]:
    query = select(TrackRow).filter_by(participant_id=participant_id)
    return db.session.scalars(query.order_by(TrackRow.block, TrackRow.name)).all()


def events_of(participant_id: int, limit: int) -> Sequence[EventRow]:
    """The newest first."""
    query = select(EventRow).filter_by(participant_id=participant_id)
    return db.session.scalars(query.order_by(EventRow.id.desc()).limit(limit)).all()


def replies_of(participant_id: int) -> Sequence[ReplyRow]:
    query = select(ReplyRow).filter_by(participant_id=participant_id)
    return db.session.scalars(query.order_by(ReplyRow.step)).all()


def study_open_at(token: str) -> StudyRow | None:
    return db.session.scalar(select(StudyRow).filter_by(open_token=token))


def drop_try_outs(before: datetime) -> None:
    db.session.execute(delete(ParticipantRow).filter_by(seat=None).where(ParticipantRow.enrolled_at < before))


def drop_unused_study(study_id: int) -> bool:
    """Does nothing, and returns False, if a listener has started."""
    own = select(ParticipantRow.id).filter_by(study_id=study_id)
    if db.session.scalar(own.where(_IS_DATA, ParticipantRow.started_at.is_not(None)).limit(1)):
        return False
    db.session.execute(delete(ParticipantRow).filter_by(study_id=study_id))
    db.session.execute(delete(StudyRow).filter_by(id=study_id))
    return True
