"""Tables as CSV that spreadsheets open safely."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from app.export.placing import whole_file
from app.export.trial_table import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile(r'[",\r\n]').search
_CELLS_KEPT = 50_000


def cell_text(value: Any) -> str:
    """Flags become 0 or 1. Text that a spreadsheet would run gets an apostrophe; numbers never do."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if value is None or value != value:
        return ""
    return str(int(value) if value % 1 == 0 else value)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class CsvCells(dict[Any, str]):
    """Each value as it stands in the file. Most recur, and looking them up is far quicker than `csv.writer`."""

    separator, line_end = ",", "\r\n"

    def __missing__(self, value: Any) -> str:
        text = cell_text(value)
        self[value] = text = quoted(text) if _NEEDS_QUOTES(text) else text
        return text

    def lines(self, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
        """The header, and then one line for each row."""
        join, cell, line_end = self.separator.join, self.__getitem__, self.line_end
        yield join(map(cell, columns)) + line_end
        for row in rows:
            if len(self) > _CELLS_KEPT:
                self.clear()
            yield join(map(cell, map(row.get, columns))) + line_end


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row], *, for_excel: bool = True) -> int:
    """Write the whole table or leave `path` as it was. Returns the number of rows."""
    count = -1
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        if for_excel:  # which garbles every letter outside ASCII without the byte-order mark
            file.write("\ufeff")
        for line in CsvCells().lines(columns, rows):
            file.write(line)
            count += 1
    return count
