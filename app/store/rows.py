"""Any one row, by its id."""

from typing import TypeVar

from app.store.models import Base, db

Row = TypeVar("Row", bound=Base)


def find(table: type[Row], row_id: int) -> Row | None:
    return db.session.get(table, row_id)


def add(row: Row) -> Row:
    """The row has its id afterwards."""
    db.session.add(row)
    db.session.flush()
    return row


def remove(row: Base) -> None:
    db.session.delete(row)
