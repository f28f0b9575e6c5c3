"""Rows written as text, quickly, and CSV that spreadsheets open safely."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from analysis.spreadsheet_text import guarded
from app.export.placing import whole_file
from app.export.trial_table import Row, Values, in_order

_ROWS_AT_ONCE = 200
_CELLS_KEPT, _LONGEST_KEPT = 20_000, 300


def cell_text(value: Any) -> str:
    """Flags become 0 or 1. Text that a spreadsheet would run gets an apostrophe; numbers never do."""
    if isinstance(value, str):
        return guarded(value)
    if value is None or value != value:
        return ""
    return str(int(value) if value % 1 == 0 else value)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class Cells(dict[Any, str]):
    """Each value as it stands in the file. Most recur, and looking them up is far quicker than `csv.writer`."""

    separator = line_end = ""

    def written(self, value: Any) -> str:
        raise NotImplementedError

    def __missing__(self, value: Any) -> str:
        text = self.written(value)
        if len(text) < _LONGEST_KEPT:
            self[value] = text
        return text

    def write(self, file: TextIO, rows: Iterable[Values]) -> int:
        """Returns the number of rows."""
        rest, count = map(self.separator.join, map(partial(map, self.__getitem__), rows)), 0
        while lines := list(islice(rest, _ROWS_AT_ONCE)):
            file.write(self.line_end.join([*lines, ""]))
            count += len(lines)
            if len(self) > _CELLS_KEPT:
                self.clear()
        return count


class CsvCells(Cells):
    separator, line_end = ",", "\r\n"

    def written(self, value: Any) -> str:
        text = cell_text(value)
        return quoted(text) if _needs_quotes(text) else text

    def __missing__(self, value: Any) -> str:
        """Each trial has a new hash and a new time. Keeping those costs a tenth of an export's time."""
        if type(value) is str and len(value) in (64, 24) and value[0].isalnum() and not _needs_quotes(value):
            return value
        return Cells.__missing__(self, value)


def _needs_quotes(text: str) -> bool:
    return "," in text or '"' in text or "\n" in text or "\r" in text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> int:
    """Write the whole table or leave `path` as it was. Returns the number of rows."""
    return write_values(path, columns, in_order(columns, rows))


def write_values(
    path: Path, columns: Sequence[str], rows: Iterable[Values], *, for_excel: bool = True
) -> int:
    # Without the byte-order mark, Excel garbles every letter outside ASCII.
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with whole_file(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        CsvCells().write(file, [columns])
        return CsvCells().write(file, rows)
