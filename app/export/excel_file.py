"""All four tables as the sheets of one workbook. Text is stored as text, so none of it can run.

XlsxWriter makes the workbook with its headings. The rows are spliced in, because it would take seven times as
long over them.
"""

import io
import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from app.export.csv_file import Cells, cell_text
from app.export.placing import whole_file
from app.export.tables import Table, Tables
from app.export.trial_table import Values
from auditory.errors import EarbenchError

MAX_ROWS = 1_048_575  # below the header
MAX_CELL_CHARACTERS = 32_767
_ZIP64_ABOVE_CELLS = 40_000_000  # about 2 GB, which is all that the plain zip format holds
_USE_CSV = "Export it as CSV."
#: What XML cannot hold, and text that Excel would take for the code of such a character.
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _SheetCells(Cells):
    """Each value as the part of its cell's XML that follows the address."""

    def __init__(self, width: int) -> None:
        cells = (f'<c r="{xl_col_to_name(place)}{{0}}"{{{place + 1}}}' for place in range(width))
        self._row = f'<row r="{{0}}">{"".join(cells)}</row>'.format

    def lines(self, rows: Iterable[Values]) -> Iterator[str]:
        return (self._row(str(number), *map(self.__getitem__, row)) for number, row in enumerate(rows, 2))

    def written(self, value: Any) -> str:
        if not isinstance(value, str) or not value:
            return f"><v>{number}</v></c>" if (number := cell_text(value)) else "/>"
        if len(value) > MAX_CELL_CHARACTERS:
            raise EarbenchError(f"The text “{value[:40]}…” is too long for a cell in Excel. {_USE_CSV}")
        if not (value.isprintable() and "_x" not in value):
            value = _NEEDS_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        spaces = "" if value == value.strip() else ' xml:space="preserve"'
        return f' t="inlineStr"><is><t{spaces}>{escape(value, quote=False)}</t></is></c>'


def write_excel(path: Path, tables: Tables) -> int:
    """Returns the number of trials."""
    # A second sheet for the rest would be missed by every program that reads the first.
    _require_room(tables.study.trial_count, "trials")
    in_order = (tables.trials, tables.sessions, tables.thresholds, tables.dictionary)
    sheets = {f"xl/worksheets/sheet{number}.xml": table for number, table in enumerate(in_order, 1)}
    counts, is_huge = {}, tables.study.trial_count * len(tables.trials.columns) > _ZIP64_ABOVE_CELLS
    with (
        whole_file(path) as partial,
        ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as workbook,
        ZipFile(_headings(in_order)) as empty,
    ):
        for name in empty.namelist():
            if table := sheets.get(name):
                file = workbook.open(name, "w", force_zip64=is_huge)
                counts[table.name] = _write_sheet(file, empty.read(name).decode(), table)
            else:
                workbook.writestr(name, empty.read(name))
    return counts["trials"]


def _require_room(rows: int, table: str) -> None:
    if rows > MAX_ROWS:
        raise EarbenchError(
            f"The study has more {table} than the {MAX_ROWS:,} that a sheet holds. {_USE_CSV}"
        )


def _headings(tables: tuple[Table, ...]) -> io.BytesIO:
    with Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for table in tables:
            sheet = workbook.add_worksheet(table.name)
            sheet.freeze_panes(1, 0)
            for place, name in enumerate(table.names):
                sheet.set_column(place, place, 25 if name.endswith("_at") else max(len(name) + 4, 10))
                sheet.write_string(0, place, name, bold)
            sheet.autofilter(0, 0, MAX_ROWS, len(table.names) - 1)
    return file


def _write_sheet(file: IO[bytes], empty: str, table: Table) -> int:
    start, rows_end, end = re.sub("<dimension .*?>", "", empty).partition("</sheetData>")
    try:
        with io.TextIOWrapper(file, "utf-8", newline="") as text:
            text.write(start)
            count = _SheetCells(len(table.columns)).write(text, table.rows())
            text.write(rows_end + end)
    except RuntimeError as error:  # very long cells have passed those 2 GB after all
        raise EarbenchError(f"The table of {table.name} is too large for Excel. {_USE_CSV}") from error
    _require_room(count, table.name)
    return count
