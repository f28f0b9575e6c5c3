"""Booths, their calibrations, and who has been sent to them."""

from collections.abc import Sequence

from sqlalchemy import select, update

from app.store.models import BoothRow, CalibrationRow, ParticipantRow, db, now


def all_booths() -> Sequence[BoothRow]:
    return db.session.scalars(select(BoothRow).order_by(BoothRow.name)).all()


def booth_with_code(code: str) -> BoothRow | None:
    return db.session.scalar(
        select(BoothRow).filter_by(pairing_code=code).where(BoothRow.pairing_until > now())
    )


def lock_booth(booth: BoothRow) -> None:
    """Hold the booth until the transaction ends, so that two experimenters cannot both fill it."""
    db.session.execute(update(BoothRow).filter_by(id=booth.id).values(name=BoothRow.name))
    db.session.refresh(booth)


def occupant_of(booth_id: int) -> ParticipantRow | None:
    return db.session.scalar(select(ParticipantRow).filter_by(booth_id=booth_id))


def calibrations_of(booth: BoothRow) -> Sequence[CalibrationRow]:
    """The newest first."""
    query = select(CalibrationRow).filter_by(booth_name=booth.name)
    return db.session.scalars(query.order_by(CalibrationRow.id.desc()).limit(20)).all()
