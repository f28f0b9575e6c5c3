"""All four tables as the sheets of one workbook. Text is stored as text, so none of it can run."""

from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from app.export.placing import whole_file
from app.export.tables import Table, Tables
from auditory.errors import EarbenchError

MAX_ROWS = 1_048_575  # below the header
MAX_CELL_CHARACTERS = 32_767
_USE_CSV = "Export it as CSV."


def write_excel(path: Path, tables: Tables) -> int:
    """Returns the number of trials."""
    # A second sheet for the rest would be missed by every program that reads the first.
    _require_room(tables.study.trial_count, "trials")
    with whole_file(path) as partial:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": str(partial.parent)}
        try:
            with Workbook(partial, options) as workbook:
                counts = [
                    _write_sheet(workbook, table)
                    for table in (tables.trials, tables.sessions, tables.thresholds, tables.dictionary)
                ]
        except FileCreateError as error:
            raise EarbenchError(f"Cannot write {path}: {error}") from error
    return counts[0]


def _require_room(rows: int, table: str) -> None:
    if rows > MAX_ROWS:
        raise EarbenchError(
            f"The study has more {table} than the {MAX_ROWS:,} that a sheet holds. {_USE_CSV}"
        )


def _write_sheet(workbook: Any, table: Table) -> int:
    sheet, names = workbook.add_worksheet(table.name), table.names
    sheet.freeze_panes(1, 0)
    bold = workbook.add_format({"bold": True})
    for place, name in enumerate(names):
        sheet.set_column(place, place, 25 if name.endswith("_at") else max(len(name) + 4, 10))
        sheet.write_string(0, place, name, bold)
    count = 0
    for count, row in enumerate(table.rows(), 1):
        _require_room(count, table.name)
        for place, value in enumerate(row):
            if value is None or value == "":
                continue
            if not isinstance(value, str):
                sheet.write_number(count, place, value + 0)  # which turns a flag into 0 or 1
            elif len(value) > MAX_CELL_CHARACTERS:
                raise EarbenchError(f"A cell of the column {names[place]} is too long for Excel. {_USE_CSV}")
            elif value.startswith("<r>"):  # XlsxWriter would take it for its own markup
                sheet.write_rich_string(count, place, *value.partition("r"))
            else:
                sheet.write_string(count, place, value)
    sheet.autofilter(0, 0, count, len(names) - 1)
    return count
