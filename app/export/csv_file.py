"""Tables as CSV that spreadsheets open safely."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from app.export.trial_table import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> int:
    """Write the whole table or leave `path` as it was. Returns the number of rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    count = 0
    try:
        # Without the byte-order mark, Excel garbles every letter outside ASCII.
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            for row in rows:
                writer.writerow([_cell(row.get(column)) for column in columns])
                count += 1
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _cell(value: Any) -> Any:
    """Flags become 0 or 1. Text that a spreadsheet would run gets an apostrophe; numbers never do."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return value
