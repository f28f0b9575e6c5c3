"""Read tables as labs save them, and pick out the trials that count."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.reading.cells import MAX_BYTES, read_cells
from analysis.reading.columns import Column, tidy
from analysis.reading.numbers import MISSING_MARKS, to_number
from analysis.spreadsheet_text import guarded
from auditory.errors import EarbenchError

#: Flags that keep a trial out of an analysis. A trial with several is counted under the first.
LEFT_OUT = ("excluded", "practice", "interrupted")
_IDENTIFIERS = {"participant", "participant_id", "subject", "subject_id", "subj", "listener", "item", "word"}
_TRIAL_TABLE_TEXT = {"study", "block", "expected", "response", "track", "pair", "material", "audio_sha256"}
_OUTCOMES = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}


def read_table(path: str | PathLike[str], *, text: bool | Collection[str] = ()) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file, gzipped or not. `parse_table` explains the result and `text`."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise EarbenchError(f"Cannot read {path}: {str(error.strerror).lower()}.") from error
    return parse_table(data, str(path), text=text)


def parse_table(
    data: bytes,
    name: str,
    *,
    text: bool | Collection[str] = (),
    header: bool = True,
    max_bytes: int = MAX_BYTES,
) -> pd.DataFrame:
    """Read a table from a file's bytes. `name` is for messages.

    A column of numbers becomes numbers, unless they are codes (007, or 1e3 beside 1000) or name
    participants or items. Other columns are text, and an empty cell is missing. `text` names further
    columns to keep as text; with `text=True` every cell is text, and an empty one is "".
    With `header=False` every row is data, and the columns are called "1", "2" and so on.
    """
    try:
        cells = read_cells(data, header=header, max_bytes=max_bytes, min_columns=1 if text is True else 2)
        columns = _named(
            [Column.of(tidy(label), cells.body.pop(i).to_numpy()) for i, label in enumerate(cells.names)]
        )
        if text is True:
            return pd.DataFrame({column.name: column.text(missing=()) for column in columns})
        as_text = _IDENTIFIERS | {loose(label) for label in text or ()}
        if {"participant", "paradigm"} <= {loose(column.name) for column in columns}:
            columns = _named([replace(column, name=loose(column.name)) for column in columns])
            as_text |= _TRIAL_TABLE_TEXT
        return _typed(_without_totals(columns), as_text, cells.separator, cells.quotes_text)
    except EarbenchError as error:
        raise EarbenchError(f"Cannot read {name}: {error}") from error


def _named(columns: list[Column]) -> list[Column]:
    """Drop empty rows and nameless empty columns, and see that each column has a name of its own."""
    columns = [
        replace(column, name=column.name or f"column_{place}")
        for place, column in enumerate(columns, start=1)
        if column.name or any(column.values)
    ]
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise EarbenchError(f"{count} columns are called '{name}'. Its first row must name each column once.")
    empty = np.ones(len(columns[0].codes), dtype=bool)
    for column in columns:
        empty &= column.empty
        if not empty.any():
            return columns
    return [column.rows(~empty) for column in columns]


def _without_totals(columns: list[Column]) -> list[Column]:
    """Drop a last row that is labelled as a total and holds nothing else but numbers."""
    if len(columns[0].codes) < 3:
        return columns
    last = [column.values[column.codes[-1]] for column in columns]
    labels = [(column, cell) for column, cell in zip(columns, last, strict=True) if to_number(cell) is None]
    if len(labels) != 1 or not re.fullmatch(r"(grand )?(totals?|sum):?", labels[0][1], re.IGNORECASE):
        return columns
    above = [column.rows(slice(-1)) for column in columns]
    for column, cell in zip(above, last, strict=True):
        total = to_number(cell)
        if (
            column.numbers is not None
            and total
            and np.isclose(np.nansum(column.numbers[column.codes]), total)
        ):
            return columns if labels[0][1] in labels[0][0].rows(slice(-1)).values else above
    return columns


def _typed(columns: list[Column], as_text: set[str], separator: str, quotes_text: bool) -> pd.DataFrame:
    read = _plain_numbers([column for column in columns if loose(column.name) not in as_text], separator)
    columns = [read.get(column.name, column) for column in columns]
    _refuse_units_row(columns)
    # Where numbers are missing as NA and no cell is empty, NA is the file's mark for missing text too.
    marks_na = any(
        c.numbers is not None and "NA" in c.values for c in columns if loose(c.name) not in as_text
    )
    marks_na = marks_na and not any("" in column.values for column in columns)
    typed = {}
    for column in columns:
        is_na = quotes_text or (marks_na and loose(column.name) not in _IDENTIFIERS)
        missing = ("", "NA") if is_na else ("",)
        typed[column.name] = column.text(missing) if loose(column.name) in as_text else column.typed(missing)
    return pd.DataFrame(typed, copy=False)


def _plain_numbers(columns: list[Column], separator: str) -> dict[str, Column]:
    """Respell each column that holds numbers, or refuse one whose numbers could be read in two ways."""
    columns = [column.without_unit() for column in columns]
    pointed = [column.with_decimal_points(separator) for column in columns]
    decimal_commas = any(new is not old for new, old in zip(pointed, columns, strict=True))
    for column in columns:
        column.refuse_accounting_style()
        if decimal_commas and column.numbers is not None:
            column.refuse_thousands(".")
    return {column.name: column for column in pointed}


def _refuse_units_row(columns: list[Column]) -> None:
    if len(columns[0].codes) < 4:
        return
    first = [column.values[column.codes[0]] for column in columns]
    if any(number is not None and not np.isnan(number) for number in map(to_number, first)):
        return
    for column, cell in zip(columns, first, strict=True):
        below = column.rows(slice(1, None)).numbers
        if to_number(cell) is None and below is not None and not np.isnan(below).all():
            if loose(column.name) in _IDENTIFIERS or column.rows(slice(1, None)).holds_codes:
                continue
            raise EarbenchError(
                f"the row under the column names holds '{cell}' above the numbers of '{column.name}'. "
                "Keep one row of names, and delete any row of units or headings."
            )


def loose(name: object) -> str:
    """A column's name without regard to case, spaces or hyphens."""
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise for the first name that is not a column, with the nearest one as a suggestion."""
    known = {loose(column): column for column in frame.columns}
    for name in names:
        if name not in frame.columns:
            close = difflib.get_close_matches(loose(name), known, n=1)
            listed = ", ".join(map(str, frame.columns[:40]))
            hint = f"Did you mean '{known[close[0]]}'?" if close else f"Its columns are: {listed}."
            raise EarbenchError(f"The table has no column '{name}'. {hint}")


def match_columns(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Like `require_columns`, but a column that differs only in case or spacing takes the name asked for."""
    names = list(names)
    for name in names:
        alike = [column for column in frame.columns if loose(column) == loose(name)]
        if len(alike) == 1 and alike[0] not in names:
            frame = frame.rename(columns={alike[0]: name})
    require_columns(frame, names)
    return frame


def as_numbers(series: pd.Series) -> pd.Series:
    """Floats. Raises, naming the value, if a cell holds a word."""
    if pd.api.types.is_numeric_dtype(series):
        return series.astype(float)
    return _decode(series, {}, "numbers")


def as_outcome(series: pd.Series) -> pd.Series:
    """1.0 or 0.0 from 1/0, true/false or yes/no in any case. What is missing stays missing."""
    wanted = "0 or 1, true or false, or yes or no"
    numeric = pd.api.types.is_numeric_dtype(series)
    outcome = series.astype(float) if numeric else _decode(series, _OUTCOMES, wanted)
    wrong = outcome.notna() & (outcome != 0) & (outcome != 1)
    if wrong.any():
        raise _wrong_value(series, wrong.to_numpy().argmax(), wanted)
    return outcome


def _decode(series: pd.Series, words: Mapping[str, float], wanted: str) -> pd.Series:
    codes, values = pd.factorize(series)
    texts = [str(value).strip().lower() for value in values]
    numbers = [np.nan if text in MISSING_MARKS else words.get(text, to_number(text)) for text in texts]
    if None in numbers:
        raise _wrong_value(series, (codes == numbers.index(None)).argmax(), wanted)
    return pd.Series(np.array([*numbers, np.nan])[codes], index=series.index, name=series.name)


def _wrong_value(series: pd.Series, position: int, wanted: str) -> EarbenchError:
    label = series.index[position]
    row = (label if isinstance(label, int | np.integer) else position) + 1
    return EarbenchError(
        f"Column '{series.name}' must hold {wanted}, but data row {row} has '{series.iloc[position]}'."
    )


def usable_trials(frame: pd.DataFrame, include: Collection[str] = ()) -> tuple[pd.DataFrame, dict[str, int]]:
    """The trials that count, and how many were left out for each reason that occurred.

    The reasons are `LEFT_OUT`; `include` names those to keep all the same. Unanswered trials stay.
    """
    kept, counts = usable_rows(frame, include)
    return (frame[kept] if counts else frame), counts


def usable_rows(frame: pd.DataFrame, include: Collection[str] = ()) -> tuple[np.ndarray, dict[str, int]]:
    """As `usable_trials`, with a mask in place of a copy of the table."""
    if unknown := set(include) - set(LEFT_OUT):
        raise EarbenchError(f"Cannot include '{min(unknown)}' trials. Choose from: {', '.join(LEFT_OUT)}.")
    columns = {loose(column): column for column in frame.columns}
    kept = np.ones(len(frame), dtype=bool)
    counts = {}
    for reason in LEFT_OUT:
        if reason in columns and reason not in include:
            flagged = kept & (as_outcome(frame[columns[reason]]) == 1).to_numpy()
            if flagged.any():
                counts[reason] = int(flagged.sum())
                kept &= ~flagged
    return kept, counts


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table that a spreadsheet opens with its text intact, and `read_table` reads back."""

    def guard(cell: object) -> object:
        return guarded(cell) if isinstance(cell, str) else cell

    safe = frame.rename(columns=guard)
    for name, column in safe.select_dtypes(exclude=["number", "bool"]).items():
        if any(guard(cell) is not cell for cell in column.unique()):
            safe[name] = column.astype(object).map(guard)
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")
