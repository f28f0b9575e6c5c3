"""Effects as an experimenter writes them: "80, vocoded = 70, quiet congruent = 95"."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.report.trials.labels import cell_text
from auditory.errors import EarbenchError

Floats = NDArray[np.float64]

MAX_CHARACTERS = 50_000
# A comma parts two entries, except as the decimal mark of a number that ends one.
_SEPARATOR = re.compile(r"[;\n]|(?<!\d),|,(?!\d+ *(?:%|db)? *(?:[,;\n]|$))")
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|\.\d+)) *(?:%|db)?")


@dataclass(frozen=True)
class Statement:
    values: Floats  # one for each entry that names levels
    applies: NDArray[np.bool_]  # entries × cards
    baseline: float | None  # the number that stood alone
    factors: list[str]

    @property
    def numbers(self) -> Floats:
        return self.values if self.baseline is None else np.append(self.values, self.baseline)

    def for_cards(self, scale: Callable[[Floats], Floats]) -> Floats:
        """Each card's value on `scale`. Where entries overlap, their differences from the baseline add up."""
        scaled, counts = scale(self.numbers), self.applies.sum(axis=0)
        totals = scaled[: len(self.values)] @ self.applies
        baseline = np.mean(totals / counts) if self.baseline is None else scaled[-1]
        return totals - (counts - 1) * baseline


def read_statement(text: str, cards: pd.DataFrame) -> Statement:
    """`cards` has a column for each factor and label. An entry for a cell overrules those for its levels."""
    if len(text) > MAX_CHARACTERS:
        raise EarbenchError(f"Effects may take up to {MAX_CHARACTERS:,} characters.")
    names = cards.loc[:, cards.nunique() > 1].astype(object).map(as_word)
    levels = {str(factor): list(column.unique()) for factor, column in names.items()}
    entries: dict[frozenset[tuple[str, str]], float] = {}
    for entry in filter(
        None, map(str.strip, _SEPARATOR.split(text.lower().replace("−", "-").replace("\r", "")))
    ):
        words, _, value = entry.rpartition("=")
        if not (number := _NUMBER.fullmatch(value.strip())):
            raise EarbenchError(f"Cannot read '{entry}'. Write a number alone, or as in: {_example(levels)}")
        named = frozenset(_read_levels(words, levels).items())
        if named in entries:
            raise EarbenchError(f"'{entry}' is the second number for the same trials.")
        entries[named] = float(number[1].replace(",", "."))
    baseline = entries.pop(frozenset(), None)

    matches = {named: _matching(names, named) for named in entries}
    applies = np.zeros((len(entries), len(cards)), bool)
    for row, (named, matching) in zip(applies, matches.items(), strict=True):
        row[:] = matching & ~np.any([matches[other] for other in matches if other > named], axis=0)
    factors = [factor for factor in levels if any(factor in dict(named) for named in entries)]
    if baseline is None and not applies.any(axis=0).all():
        left = cards[factors].iloc[applies.any(axis=0).argmin()].tolist()
        raise EarbenchError(
            f"There is no number for {cell_text(factors, left) or 'any trial'}. "
            f"Give it one, or add a number alone for all the rest, as in: {_example(levels)}"
        )
    return Statement(np.array(list(entries.values())), applies, baseline, factors)


def as_word(level: object) -> str:
    """A level without regard to case, spaces or how its number is written."""
    text = str(level).lower()
    number = _NUMBER.fullmatch(text)
    return f"{float(number[1].replace(',', '.')):g}" if number else re.sub(r"[\s:=,;]+", "_", text)


def _read_levels(words: str, levels: dict[str, list[str]]) -> dict[str, str]:
    """Each word is a level, or the name of the factor whose level comes next."""
    named: dict[str, str] = {}
    factor = None
    for word in map(as_word, re.findall(r"[^\s:=&]+", words)):
        owners = [name for name in ([factor] if factor else levels) if word in levels[name]]
        if not owners and not factor and word in levels:
            factor = word
            continue
        if not owners:
            raise EarbenchError(f"'{word}' is not a level of {factor or 'any factor'}. {_choices(levels)}")
        if len(owners) > 1:
            raise EarbenchError(f"'{word}' is a level of {' and '.join(owners)}. Write: {owners[0]} {word}")
        if owners[0] in named:
            raise EarbenchError(
                f"'{words.strip()}' names two levels of {owners[0]}. Give each its own number."
            )
        named[owners[0]], factor = word, None
    if factor:
        raise EarbenchError(f"Say which level of {factor}, as in: {factor} {levels[factor][0]} = …")
    return named


def _matching(names: pd.DataFrame, named: frozenset[tuple[str, str]]) -> NDArray[np.bool_]:
    matching = np.all([names[factor] == level for factor, level in named], axis=0)
    if not matching.any():
        raise EarbenchError(f"No trial has {' with '.join(map(' '.join, sorted(named)))}.")
    return matching


def _choices(levels: dict[str, list[str]]) -> str:
    shown = [f"{factor} ({', '.join(own[:8])}{', …' * (len(own) > 8)})" for factor, own in levels.items()]
    return f"The block has {'; '.join(shown)}." if shown else "The block has no factors."


def _example(levels: dict[str, list[str]]) -> str:
    factor = min(levels, key=lambda name: len(levels[name]), default=None)
    return f"80, {factor} {levels[factor][-1]} = 70" if factor else "80"
