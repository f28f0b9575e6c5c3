"""Copies a whole database, within or between SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    Column,
    ColumnElement,
    Connection,
    Engine,
    MetaData,
    Result,
    Table,
    Text,
    cast,
    func,
    inspect,
    select,
)

from app.store.engines import open_engine, sqlite_url
from app.store.schema import migrate, revision_of
from auditory.errors import EarbenchError

_BATCH_ROWS = 2000


@contextmanager
def opened(url: URL) -> Iterator[Engine]:
    engine = open_engine(url)
    try:
        yield engine
    finally:
        engine.dispose()


@contextmanager
def at_one_moment(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def write_snapshot(engine: Engine, path: Path) -> None:
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    with opened(sqlite_url(path)) as target, at_one_moment(engine) as reading:
        migrate(target, revision_of(reading) or "head")
        copy_rows(reading, target)


def overwrite(target: Engine, source: Engine) -> None:
    """From SQLite, all or nothing."""
    with source.connect() as reading:
        if target.name == "postgresql":
            copy_rows(reading, target)
        else:
            with target.connect() as writing, _driver_of(writing) as driver:
                reading.connection.backup(driver)


def copy_rows(reading: Connection, target: Engine) -> None:
    """Replace the target's rows in one transaction. Tables are reflected, so any revision can be copied."""
    names, schema = set(inspect(reading).get_table_names()) - {"alembic_version"}, MetaData()
    write = _stream_to_postgresql if target.name == "postgresql" else _insert
    with target.begin() as writing:
        schema.reflect(writing, only=list(names))
        for table in reversed(schema.sorted_tables):
            writing.execute(table.delete())
        for table in schema.sorted_tables:
            query = select(*map(_unparsed, table.columns)).execution_options(yield_per=_BATCH_ROWS)
            write(writing, table, reading.execute(query))


def _unparsed(column: Column) -> ColumnElement:
    """JSON is read and written as the text that it is."""
    if not isinstance(column.type, JSON):
        return column
    column.type = Text()
    return cast(column, Text)


def _insert(writing: Connection, table: Table, rows: Result) -> None:
    names = table.columns.keys()
    for batch in rows.partitions():
        writing.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in batch])


def _stream_to_postgresql(writing: Connection, table: Table, rows: Result) -> None:
    quote = writing.dialect.identifier_preparer.quote
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.columns.keys()))}) FROM STDIN"
    with _driver_of(writing) as driver, driver.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row(row)
    if "id" in table.columns:
        sequence = func.pg_get_serial_sequence(table.name, "id")
        writing.execute(select(func.setval(sequence, func.max(table.c.id))))


@contextmanager
def _driver_of(connection: Connection) -> Iterator[Any]:
    try:
        yield connection.connection.driver_connection
    except connection.dialect.loaded_dbapi.Error as error:
        raise EarbenchError(f"The data could not be written: {error}") from error
