"""Studies, their versions and their participants."""

import itertools
import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select, update

from app.store.models import ParticipantRow, SecretRow, StudyRow, VersionRow, db
from auditory.errors import EarbenchError


def find_study(name: str) -> StudyRow | None:
    return db.session.scalar(select(StudyRow).filter_by(name=name))


def study_names() -> list[str]:
    return list(db.session.scalars(select(StudyRow.name).order_by(StudyRow.name)))


def lock_study(study_id: int) -> None:
    """Hold the study until the transaction ends. A write is the one lock that SQLite and PostgreSQL share."""
    db.session.execute(update(StudyRow).filter_by(id=study_id).values(name=StudyRow.name))


def latest_version(study_id: int) -> VersionRow:
    query = select(VersionRow).filter_by(study_id=study_id).order_by(VersionRow.number.desc()).limit(1)
    return db.session.scalars(query.execution_options(populate_existing=True)).one()


def version_by_id(version_id: int) -> VersionRow:
    return db.session.get_one(VersionRow, version_id)


def digest_of(version_id: int) -> str:
    return db.session.scalars(select(VersionRow.digest).filter_by(id=version_id)).one()


def save_version(name: str, **values: Any) -> VersionRow:
    """Replace the latest version if nobody has started on it; otherwise add the next."""
    # Until a study has a row to lock, this one makes processes that add it take turns.
    db.session.execute(update(SecretRow).values(name=SecretRow.name))
    study, number = find_study(name), 1
    if study:
        lock_study(study.id)
        latest = latest_version(study.id)
        if latest.digest == values["digest"]:
            latest.source = values["source"]
            return latest
        number = latest.number + latest.frozen
        if not latest.frozen:
            db.session.execute(delete(ParticipantRow).filter_by(version_id=latest.id, seat=None))
            db.session.delete(latest)
    else:
        db.session.add(study := StudyRow(name=name))
    db.session.flush()
    db.session.add(version := VersionRow(study_id=study.id, number=number, **values))
    return version


def add_participants(study_id: int, codes: Sequence[str | None], **profile: Any) -> list[ParticipantRow]:
    """A code of None gets the next free P001, P002 and so on. Free seats are filled first, to keep the balance."""
    lock_study(study_id)
    rows = db.session.execute(
        select(ParticipantRow.code, ParticipantRow.seat).filter_by(study_id=study_id)
    ).all()
    taken_codes, taken_seats = {code.casefold() for code, _ in rows}, {seat for _, seat in rows}
    for code in filter(None, codes):
        if code.casefold() in taken_codes:
            raise EarbenchError(f"This study already has a participant {code!r}.")
        taken_codes.add(code.casefold())
    free_seats = (seat for seat in itertools.count() if seat not in taken_seats)
    numbers = itertools.count(len(taken_seats - {None}) + 1)
    free_codes = (f"P{number:03d}" for number in numbers if f"p{number:03d}" not in taken_codes)
    participants = [
        ParticipantRow(
            study_id=study_id,
            code=code or next(free_codes),
            seat=next(free_seats),
            token=new_token(),
            **profile,
        )
        for code in codes
    ]
    db.session.add_all(participants)
    return participants


def find_participant(study_id: int, code: str) -> ParticipantRow | None:
    return db.session.scalar(select(ParticipantRow).filter_by(study_id=study_id, code=code))


def first_unstarted(study_id: int) -> ParticipantRow | None:
    query = select(ParticipantRow).filter_by(study_id=study_id, started_at=None)
    return db.session.scalar(
        query.where(ParticipantRow.seat.is_not(None)).order_by(ParticipantRow.id).limit(1)
    )


def new_token() -> str:
    return secrets.token_urlsafe(24)
