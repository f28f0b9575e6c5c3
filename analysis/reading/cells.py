"""From a file's bytes to a grid of text under its column names."""

import csv
import gzip
import io
import re
import statistics
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from auditory.errors import EarbenchError

#: The most that a table may hold once unpacked: about five million trials.
MAX_BYTES = 2 * 1024**3
MAX_COLUMNS = 16_384
_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"  # for a list in one column, whose commas are part of its text
_SAMPLE_ROWS = 60
_SAMPLE_BYTES = 100_000
_SEPARATOR_HINT = re.compile(rb'(?:\xef\xbb\xbf)?"?sep=([\t;,|])"?[\t;,|]*(?:\r\n?|\n)')


@dataclass(frozen=True)
class Cells:
    """`body` has one numbered column for each of `names`, and holds only text."""

    names: list[str]
    body: pd.DataFrame
    separator: str
    quotes_text: bool  # as R's write.csv does, which leaves a missing value's NA bare


def read_cells(data: bytes, *, header: bool, max_bytes: int, min_columns: int) -> Cells:
    """A workbook's sheets with fewer than `min_columns` are taken for notes."""
    data = _unpack(data, max_bytes)
    if data.startswith(b"PK\x03\x04"):
        data = _workbook_as_csv(data, max_bytes, min_columns)
    if data.startswith(b"```"):  # pasted from a chat or a README
        data = data.partition(b"\n")[2].rstrip().removesuffix(b"```")
    hint = _SEPARATOR_HINT.match(data)
    data = data[hint.end() :] if hint else data
    try:
        if b"\r" in data and b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        start = data[:_SAMPLE_BYTES].decode("utf-8-sig", errors="replace")
        separator = hint[1].decode() if hint else _find_separator(start)
        rows = _first_rows(start, separator)
        if not any(map(_filled, rows)):
            raise EarbenchError("it is empty.")
        top = _find_header(rows) if header else -1
        width = max(map(len, rows))
        if width > MAX_COLUMNS:
            raise EarbenchError(f"it has more than {MAX_COLUMNS:,} columns.")
        grid = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            encoding="utf-8-sig",
        )
    except UnicodeDecodeError as error:
        raise EarbenchError('it is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx.') from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise EarbenchError(_explain(str(error))) from error
    names = rows[top] if header else [str(place + 1) for place in range(width)]
    body = grid.iloc[top + 1 :]
    if len(names) < width and (overlong := (body.iloc[:, len(names) :] != "").any(axis=1)).any():
        raise EarbenchError(
            f"row {overlong.idxmax() + 1} has more cells than the {len(names)} that have names."
        )
    return Cells(names, body, separator, start.startswith('"') and b'"NA"' not in data)


def _explain(complaint: str) -> str:
    if ragged := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", complaint):
        expected, line, seen = ragged.groups()
        return f"line {line} has {seen} cells, where the rows above it have {expected}."
    if unclosed := re.search(r"EOF inside string starting at row (\d+)", complaint):
        return f"a quotation mark in row {int(unclosed[1]) + 1} is never closed."
    return f"it is not a table ({complaint.strip()})."


def _unpack(data: bytes, max_bytes: int) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise EarbenchError("the gzip file is damaged or cut short.") from error
    _refuse_large(len(data), max_bytes)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise EarbenchError("it is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    return data


def _refuse_large(n_bytes: int, max_bytes: int) -> None:
    if n_bytes > max_bytes:
        raise EarbenchError(f"it holds more than {max_bytes / 1024**2:,.0f} MB.")


def _workbook_as_csv(data: bytes, max_bytes: int, min_columns: int) -> bytes:
    """The first sheet with `min_columns`, or else the first of the widest."""
    sheets = []
    try:
        _refuse_large(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), max_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheets.append(book.get_sheet_by_name(name, load_merged_cells=False))
            if sheets[-1].width >= min_columns:
                break
    except (zipfile.BadZipFile, NotImplementedError, CalamineError) as error:
        raise EarbenchError(
            f"it is a damaged workbook, or a zip file that is not .xlsx ({error})."
        ) from error
    sheet = max(sheets, key=lambda sheet: sheet.width, default=None)
    if not (sheet and sheet.width):
        return b""
    _refuse_large(sheet.width * sheet.height, max_bytes)
    text = io.StringIO()
    # A workbook has no whole numbers, so participant 7 would become 7.0.
    csv.writer(text).writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in sheet.iter_rows()
        if row.count("") < len(row)
    )
    return b"sep=,\n" + text.getvalue().encode()


def _first_rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, _SAMPLE_ROWS))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _find_separator(text: str) -> str:
    """The one that cuts most rows into the same number of cells; of equals, the least likely in text."""

    def regularity(separator: str) -> float:
        widths = [len(row) for row in _first_rows(text, separator) if _filled(row)] or [1]
        width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1])
        if width == 1 and min(widths[-2:]) > 1:  # a short table under a long title
            return 0.01
        return round(count / len(widths), 1) if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else _NO_SEPARATOR


def _find_header(rows: list[list[str]]) -> int:
    """The first row that is as full as the data. Titles and export details above it are not."""
    counts = [count for count in map(_filled, rows) if count]
    usual = statistics.median_low(counts[len(counts) // 2 :])
    for index, row in enumerate(rows):
        # R and pandas leave the column of row numbers without a name.
        unnamed_first = _filled(row) > 1 and not row[0].strip()
        nearly_full = _filled(row) > max(2, 0.7 * usual)
        if _filled(row) + unnamed_first >= usual or nearly_full:
            return index
    raise AssertionError("the row that set the usual count always qualifies")
