"""From a column of text to numbers or clean text. The work is done once for each distinct value."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditory.errors import EarbenchError

#: Among numbers, these stand for a missing one. Among words they are words.
MISSING_MARKS = frozenset(
    (
        "",
        "na",
        "n/a",
        "nan",
        "<na>",
        "null",
        "none",
        ".",
        "-",
        "–",
        "—",
        "#n/a",
        "#div/0!",
        "#value!",
        "#num!",
    )
) | {"#ref!", "#name?", "#null!"}
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
#: A leading zero, or more digits than a float can hold.
_CODE = re.compile(r"\0(?:0\d+|\d{16,})\0")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_UNIT = re.compile(r"(?:^rt|_(?:s|ms|db|hz|spl)|^track_(?:value|threshold|target))$", re.IGNORECASE)
_GUARDED = ("'=", "'+", "'-", "'@", "'\t", "'\r")


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`."""

    name: str
    codes: NDArray[np.intp]
    values: list[str]

    @classmethod
    def of(cls, name: str, cells: NDArray[np.object_]) -> "Column":
        codes, values = pd.factorize(cells)
        return cls(name, codes, [value.strip() if value.isascii() else tidy(value) for value in values])

    def rows(self, kept: NDArray[np.bool_] | slice) -> "Column":
        codes, used = pd.factorize(self.codes[kept])
        return Column(self.name, codes, [self.values[code] for code in used])

    @property
    def empty(self) -> NDArray[np.bool_]:
        return np.array([not value for value in self.values], dtype=bool)[self.codes]

    def text(self, missing: tuple[str, ...]) -> pd.Series:
        values = [
            None if value in missing else value[1:] if value.startswith(_GUARDED) else value
            for value in self.values
        ]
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

    def with_decimal_points(self, separator: str) -> "Column":
        """Read 7,5 as 7.5, if that makes numbers of the whole column."""
        first = next((value for value in self.values if value.lower() not in MISSING_MARKS), "")
        if to_number(first.replace(",", ".")) is None:
            return self
        commas = [value for value in self.values if "," in value]
        if not commas:
            return self
        pointed = Column(self.name, self.codes, [value.replace(",", ".") for value in self.values])
        if pointed.numbers is None:
            return self
        thousands = all(_THOUSANDS.fullmatch(value) for value in commas)
        if thousands and (separator != ";" or any("." in value for value in self.values)):
            raise EarbenchError(
                f"'{commas[0]}' in column '{self.name}' could be a decimal or a number of thousands. "
                "Save numbers with a decimal point and no thousands separator."
            )
        return pointed

    @property
    def holds_codes(self) -> bool:
        """Whether reading it as numbers would lose something, as with 007 beside 7, or 1.1 beside 1.10."""
        if self.numbers is None or _UNIT.search(self.name):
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


def to_number(text: str) -> float | None:
    """NaN for a mark of a missing number, and None for a word."""
    text = text.replace("−", "-")
    if _NUMBER.fullmatch(text):
        return float(text)
    return np.nan if text.lower() in MISSING_MARKS else None
