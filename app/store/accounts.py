"""The console's accounts, and the count of recent attempts that limits guessing."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, func, select

from app.store.models import AccountRow, AttemptRow, SecretRow, db, now

_FIRST_ACCOUNT = "first account"


def first_account_token() -> str | None:
    """Made with the database, and gone once it has been used."""
    return db.session.scalar(select(SecretRow.value).filter_by(name=_FIRST_ACCOUNT))


def use_first_account_token() -> bool:
    """True for one caller only, however many come at once."""
    query = delete(SecretRow).filter_by(name=_FIRST_ACCOUNT).returning(SecretRow.name)
    return db.session.scalar(query) is not None


def all_accounts() -> Sequence[AccountRow]:
    return db.session.scalars(select(AccountRow).order_by(AccountRow.name)).all()


def find_account(**values: object) -> AccountRow | None:
    return db.session.scalar(select(AccountRow).filter_by(**values))


def note_attempt(key: str, window: timedelta) -> int:
    """Returns how many there have been within the window, this one included."""
    db.session.execute(delete(AttemptRow).where(AttemptRow.at < now() - window))
    db.session.add(AttemptRow(key=key))
    return db.session.scalars(select(func.count()).where(AttemptRow.key == key)).one()


def forget_attempts(*keys: str) -> None:
    db.session.execute(delete(AttemptRow).where(AttemptRow.key.in_(keys)))
