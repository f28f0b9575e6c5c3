"""Numbers as people and spreadsheets write them."""

import re

import numpy as np

#: Among numbers, these stand for a missing one. Among words they are words.
MISSING_MARKS = {"", ".", "-", "–", "—", "na", "n/a", "nan", "<na>", "null", "none"}
MISSING_MARKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
# Signs, points and spaces only: Unicode's own folding would make 10³ into 103.
_PLAIN = str.maketrans("−－＋．\u00a0\u2009\u202f\u3000", "--+.    ")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?")
#: The units of hearing research, as they end a cell or a column's name.
UNIT = r"db[ _]spl|db|k?hz|m?s"


def to_number(text: str) -> float | None:
    """NaN for a mark of a missing number, and None for a word."""
    if not text.isascii():
        text = text.translate(_PLAIN)
    if _NUMBER.fullmatch(text):
        return float(text)
    if _SPACED_THOUSANDS.fullmatch(text):
        return float(text.replace(" ", ""))
    return np.nan if text.lower() in MISSING_MARKS else None


def could_be_thousands(text: str, mark: str) -> bool:
    """As 1,250 could, or 1.250 where decimals take commas."""
    return bool(re.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+", text))


def in_accounting_style(text: str) -> bool:
    """(5) and 5- are negative to a spreadsheet, and may be a doubt or a range to a person."""
    return bool(re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", text))
