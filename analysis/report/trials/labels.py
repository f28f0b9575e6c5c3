"""How factors and their levels are named and ordered in figures and tables."""

from collections.abc import Sequence

import pandas as pd

from analysis.report.words import heading, name_and_unit, number

#: The papers' order. Other levels follow in the alphabet's.
_ORDER = (
    "quiet single multiple hits target distractor both rise fall present absent intact vocoded whole consonant rest "
    "voicing nasality sustention sibilation graveness compactness HF HB LF LB"
)
_RANKS = {level: rank for rank, level in enumerate(_ORDER.split())}


def axis_label(column: str) -> str:
    text = heading(column)
    return text[:1].upper() + text[1:]


def level_text(level: object) -> str:
    if pd.isna(level):
        return "not given"
    return number(level, "g") if isinstance(level, int | float) else str(level)


def cell_text(columns: Sequence[str], levels: Sequence[object]) -> str:
    """As in "exposure = single, SNR = 5 dB"."""
    named = zip(map(name_and_unit, columns), map(level_text, levels), strict=True)
    return ", ".join(f"{name} = {level} {unit}".strip() for (name, unit), level in named)


def _rank(level: object) -> tuple:
    if pd.isna(level):
        return (2, 0, "")
    return (0, level, "") if isinstance(level, int | float) else (1, _RANKS.get(str(level), 99), str(level))


def levels_of(column: pd.Series) -> list:
    return sorted(column.drop_duplicates().tolist(), key=_rank)


def places(column: pd.Series, levels: list) -> "pd.Series[int]":
    return pd.Series(pd.Index(levels).get_indexer(column), index=column.index)


def in_order(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    return table.sort_values(list(by), key=lambda column: places(column, levels_of(column)), kind="stable")
