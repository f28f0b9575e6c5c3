"""A study file as plain tables, and changes to those written back with its comments intact."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.items import AoT

Table = dict[str, Any]
Path = tuple[str | int, ...]


def value_at(table: Any, path: Path) -> Any:
    """None for what the file leaves out."""
    for key in path:
        table = table[key] if isinstance(key, int) else table.get(key)
        if table is None:
            return None
    return table


def put(table: Any, path: Path, value: Any) -> None:
    """A value of None removes the key, and any table that this leaves empty."""
    key, rest = path[0], path[1:]
    if rest:
        inner = table[key] if isinstance(key, int) else table.get(key, {})
        put(inner, rest, value)
        value = inner if inner or isinstance(key, int) else None
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def rewritten(source: str, table: Table) -> str:
    document = tomlkit.parse(source)
    _merge(document, table)
    text = tomlkit.dumps(document)
    # TOML has many ways to spread one table over a file. The settings matter more than their layout.
    try:
        return text if tomllib.loads(text) == table else tomlkit.dumps(table)
    except tomllib.TOMLDecodeError:
        return tomlkit.dumps(table)


def _merge(written: Any, table: Table) -> None:
    before = written.unwrap()
    for key in before.keys() - table.keys():
        del written[key]
    for key, value in table.items():
        old = before.get(key)
        if old == value and type(old) is type(value):
            continue
        if isinstance(old, dict) and isinstance(value, dict):
            _merge(written[key], value)
        elif old and value and isinstance(written[key], AoT):
            written[key] = _merged_tables(written[key], value)
        else:
            written[key] = value


def _merged_tables(written: AoT, tables: list[Table]) -> AoT:
    """A table that has only moved takes its comments along. A changed one takes a left-over table's."""
    spare = list(written)
    places = [
        next((spare.pop(n) for n, old in enumerate(spare) if old.unwrap() == table), None) for table in tables
    ]
    merged = tomlkit.aot()
    for place, table in zip(places, tables, strict=True):
        if place is None:
            place = spare.pop(0) if spare else tomlkit.table()
            _merge(place, table)
        merged.append(place)
    return merged
