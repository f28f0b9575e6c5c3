"""Numbers and lists as a paper writes them."""

import re
from collections.abc import Iterable

import pandas as pd

_UNITS = {"_db_spl": "dB SPL", "_db": "dB", "_hz": "Hz", "_per_s": "per s", "_s": "s", "_percent": "%"}
_WORDS = {word: word.upper() for word in ("snr", "srr", "sd", "se", "stoi", "pesq")}
_WORDS |= {"auc": "ROC area", "chisq": "χ²", "visqol": "ViSQOL"}


def name_and_unit(column: str) -> tuple[str, str]:
    """`snr_db` gives "SNR" and "dB"."""
    suffix = next((suffix for suffix in _UNITS if column.endswith(suffix)), "")
    words = column.removesuffix(suffix).replace("_prime", "′").split("_")
    return " ".join(_WORDS.get(word, word) for word in words), _UNITS.get(suffix, "")


def heading(column: str) -> str:
    """`snr_db` gives "SNR (dB)"."""
    name, unit = name_and_unit(column)
    return f"{name} ({unit})" if unit else name


def with_headings(text: str) -> str:
    """A stored method calls settings by their names in the study file. Those before an = stay."""
    return re.sub(rf"\b[a-z]+(?:{'|'.join(_UNITS)})\b(?! =)", lambda name: heading(name[0]), text)


def number(value: float, spec: str = ".2f") -> str:
    """With a true minus sign, never a negative zero, and a dash for what is missing."""
    if pd.isna(value):
        return "–"
    text = format(value, spec).replace("inf", "∞")
    return text.replace("-", "−") if text.strip("-0.%") else text.lstrip("-")


def p_value(p: float) -> str:
    """As in a table: ".032" or "< .001"."""
    if p < 0.001:
        return "< .001"
    return "> .999" if p > 0.999 else number(p, ".3f").removeprefix("0")


def p_clause(p: float) -> str:
    """As in a sentence: "p = .032" or "p < .001"."""
    text = p_value(p)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def column_text(column: pd.Series, spec: str | None = None, *, fractions: str = ".2f") -> list[str]:
    """A table's column as text. Without a `spec`, columns called `p` or `p_…` are p values."""
    if pd.api.types.is_bool_dtype(column):
        return ["yes" if cell else "no" for cell in column]
    if not pd.api.types.is_numeric_dtype(column):
        return ["–" if pd.isna(cell) else str(cell) for cell in column]
    if spec is None and re.fullmatch(r"p(_.*)?", str(column.name)):
        return [p_value(cell) for cell in column]
    spec = spec or (",.0f" if (column.dropna() % 1 == 0).all() else fractions)
    return [number(cell, spec) for cell in column]
