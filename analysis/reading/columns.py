"""From a column of text to numbers or clean text. The work is done once for each distinct value."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.reading.numbers import UNIT, could_be_thousands, in_accounting_style, to_number
from analysis.spreadsheet_text import unguarded
from auditory.errors import EarbenchError

#: A leading zero, or more digits than a float can hold.
_CODE = re.compile(r"\0(?:0\d+|\d{16,})\0")
_MEASURED = re.compile(r"(?:^rt|_(?:s|ms|db|hz|spl)|^track_(?:value|threshold|target))$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`."""

    name: str
    codes: NDArray[np.integer]
    values: list[str]

    @classmethod
    def of(cls, name: str, cells: NDArray[np.object_]) -> "Column":
        codes, values = pd.factorize(cells)
        return cls(
            name,
            codes.astype(np.int32),
            [value.strip() if value.isascii() else tidy(value) for value in values],
        )

    def rows(self, kept: NDArray[np.bool_] | slice) -> "Column":
        codes, used = pd.factorize(self.codes[kept])
        return Column(self.name, codes, [self.values[code] for code in used])

    @property
    def empty(self) -> NDArray[np.bool_]:
        return np.array([not value for value in self.values], dtype=bool)[self.codes]

    def text(self, missing: tuple[str, ...]) -> pd.Series:
        values = [None if value in missing else unguarded(value) for value in self.values]
        return pd.Series(pd.array(values, dtype="str").take(self.codes))

    @cached_property
    def numbers(self) -> NDArray[np.float64] | None:
        """The number for each of `values`, or nothing if one of them is a word."""
        numbers = []
        for value in self.values:
            if (number := to_number(value)) is None:
                return None
            numbers.append(number)
        # "none" and "null" alone are words, however much they look like gaps.
        wordy = np.isnan(numbers).all() and set(self.values) - {"", "NA"}
        return None if wordy else np.array(numbers)

    def _respelled(self, pattern: str, replacement: str) -> "Column":
        """With `pattern` replaced, if that makes numbers of a column that had words."""
        if self.numbers is not None:
            return self
        values, spelling = [], re.compile(pattern, re.IGNORECASE)
        for value in self.values:
            values.append(spelling.sub(replacement, value))
            if to_number(values[-1].replace(",", ".")) is None:
                return self
        return Column(self.name, self.codes, values)

    def without_unit(self) -> "Column":
        """Read "5 dB" as 5 where the column's name gives that unit. Elsewhere it may be a label."""
        unit = re.search(rf"[ _(\[]({UNIT})[)\]]?$", self.name, re.IGNORECASE)
        return self._respelled(rf"(?<=\d)\s*{unit[1].replace('_', ' ')}$", "") if unit else self

    def with_decimal_points(self, separator: str) -> "Column":
        """Read 7,5 as 7.5, if that makes numbers of the whole column."""
        pointed = self._respelled(",", ".")
        if pointed.numbers is None or pointed is self:
            return self
        if separator != ";" or any("." in value for value in self.values):
            self.refuse_thousands(",")
        return pointed

    def refuse_thousands(self, mark: str) -> None:
        marked = [value for value in self.values if mark in value and value != mark]
        if marked and all(could_be_thousands(value, mark) for value in marked):
            raise EarbenchError(
                f"'{marked[0]}' in column '{self.name}' could be a decimal or a number of thousands. "
                "Save numbers with a decimal point and no thousands separator."
            )

    def refuse_accounting_style(self) -> None:
        doubtful = []
        for value in self.values if self.numbers is None else ():
            if in_accounting_style(value):
                doubtful.append(value)
            elif to_number(value.replace(",", ".")) is None:
                return
        if doubtful and (len(doubtful) < len(self.values) or _MEASURED.search(self.name)):
            raise EarbenchError(
                f"'{doubtful[0]}' in column '{self.name}' could be a negative number. "
                "If it is one, write it with a minus sign in front."
            )

    @property
    def holds_codes(self) -> bool:
        """Whether reading it as numbers would lose something, as with 007 beside 7, or 1.1 beside 1.10."""
        if self.numbers is None or _MEASURED.search(self.name):
            return False
        if _CODE.search("\0".join(["", *self.values, ""])):
            return True
        known = ~np.isnan(self.numbers)
        n_numbers = len(np.unique(self.numbers[known]))
        if n_numbers == known.sum():
            return False
        spellings = {
            re.sub(r"^\+|\.0*$", "", self.values[i].replace("−", "-")) for i in np.flatnonzero(known)
        }
        return len({"0" if spelling == "-0" else spelling for spelling in spellings}) > n_numbers

    def typed(self, missing: tuple[str, ...]) -> pd.Series:
        if self.numbers is None or self.holds_codes:
            return self.text(missing)
        whole = bool(np.all((self.numbers == np.round(self.numbers)) & (np.abs(self.numbers) < 2**53)))
        return pd.Series(self.numbers.astype(np.int64 if whole else np.float64)[self.codes])


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
