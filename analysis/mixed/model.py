"""A formula and a table, turned into everything that doesn't depend on the outcomes."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.coding import MAX_ENTRIES, Coding, Matrix
from analysis.mixed.formula import RandomTerm, Term, Terms, read_formula, term_name
from analysis.mixed.laplace import Data
from analysis.mixed.layout import Block, Layout
from analysis.mixed.linear import independent_columns, orthonormaliser
from analysis.mixed.link import Link
from analysis.mixed.trials import select_trials
from analysis.mixed.variables import Columns, as_factor, distinct_rows, take
from analysis.reading.numbers import UNIT
from auditory.errors import EarbenchError

MAX_RANDOM_COLUMNS = 64


@dataclass(frozen=True)
class FixedPart:
    """The fixed columns of the model, or of one nested in it, with a row for each cell."""

    matrix: Matrix  # without the columns that others determine
    kept: list[int]
    dropped: list[str]
    scale: np.ndarray  # from the coefficients of `orthonormal` to those of `matrix`
    orthonormal: np.ndarray


@dataclass(frozen=True)
class RandomPart:
    name: str  # as in lme4's table: a grouping's second term is `participant.1`
    term: RandomTerm
    columns: list[str]
    kept: list[int]
    labels: pd.Index
    block: Block


class Model:
    """Rows that are alike in every variable are merged, and cells are the distinct rows of X."""

    def __init__(
        self, formula: str, frame: pd.DataFrame, *, link: Link, contrasts: str, include: Collection[str]
    ) -> None:
        self.formula, self.link = read_formula(formula), link
        self.trials = select_trials(self.formula, frame, include)
        self.notes = list(self.trials.notes)
        self.n_used = len(self.trials.index)
        self.merged_rows, examples = distinct_rows(list(self.trials.columns.values()), self.n_used)
        merged = take(self.trials.columns, examples)
        sizes = np.bincount(self.merged_rows, self.trials.counts.sum(axis=0))
        self.coding = Coding(self.trials.evaluate, self.formula.predictors, merged, contrasts)

        self._constant = {variable for variable, levels in self.coding.levels.items() if len(levels) == 1}
        for variable, levels in self.coding.levels.items():
            self.notes += _factor_notes(variable.source, levels) + _lookalike_notes(variable.source, levels)
        self.terms = self.formula.fixed.without_variables(self._constant)
        used = {
            name: merged[name] for v in (*self.terms.variables, *self.formula.offsets) for name in v.columns
        }
        self.cells, cell_examples = distinct_rows(list(used.values()), len(examples))
        self.cell_columns = take(used, cell_examples)
        self.cell_sizes = np.bincount(self.cells, sizes)
        self.offset = self.offset_at(self.cell_columns, len(self.cell_sizes))
        self._fixed_parts: dict[Terms, FixedPart] = {}
        self.fixed = self.fixed_part(self.terms)
        if self.fixed.dropped:
            self.notes.append(
                f"Dropped {listed(self.fixed.dropped)}, which these data can't tell apart from the other "
                "coefficients: a combination of conditions is missing, or one predictor repeats others."
            )

        self.groups: dict[str, int] = {}
        self.random = self._random_parts(merged, sizes)
        self.layout = Layout([part.block for part in self.random], sizes)
        self._sorted_cells = self.cells[self.layout.order].astype(np.uint32)

    def data(self, counts: np.ndarray) -> Data:
        merged = self.merged_counts(counts).take(self.layout.order, axis=1)
        return Data(self.layout, self.link, self._sorted_cells, merged)

    def merged_counts(self, counts: np.ndarray) -> np.ndarray:
        """Successes and failures for each merged row, from those for each used row."""
        return np.array([np.bincount(self.merged_rows, side) for side in counts])

    def cell_counts(self, counts: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(self.cells, side) for side in self.merged_counts(counts)])

    def fixed_part(self, terms: Terms) -> FixedPart:
        if terms in self._fixed_parts:
            return self._fixed_parts[terms]
        whole = self.coding.matrix(terms, self.cell_columns, len(self.cell_sizes))
        if terms != self.terms and not self._spans(whole.values):
            # R's coding rule can give a model new columns when it loses a term. Keep the old ones then.
            whole = self.fixed.matrix
            whole = whole.select(
                [at for at, term in enumerate(whole.terms) if not term or term in terms.terms]
            )
        kept = independent_columns(whole.values)
        matrix = whole.select(kept)
        scale = orthonormaliser(matrix.values, self.cell_sizes)
        dropped = [name for index, name in enumerate(whole.names) if index not in kept]
        part = FixedPart(matrix, kept, dropped, scale, matrix.values @ scale)
        if whole.values.size < 100_000:  # small ones are worth keeping for refits
            self._fixed_parts[terms] = part
        return part

    def _spans(self, columns: np.ndarray) -> bool:
        basis, shares = self.fixed.orthonormal, self.cell_sizes / self.cell_sizes.sum()
        outside = columns - basis @ ((basis.T * shares) @ columns)
        return bool((np.abs(outside).max(axis=0) <= 1e-6 * np.abs(columns).max(axis=0)).all())

    def offset_at(self, columns: Columns, n_rows: int) -> np.ndarray:
        offset = sum(
            (self.coding.evaluate.numbers(o, columns) for o in self.formula.offsets), np.zeros(n_rows)
        )
        if not np.isfinite(offset).all():
            raise EarbenchError("The offset is infinite or undefined in some rows.")
        return offset

    def levels_at(self, grouping: Term, columns: Columns) -> tuple[np.ndarray, pd.Index]:
        """Each row's level of a grouping, and the levels' labels."""
        factors = [as_factor(self.coding.evaluate(variable, columns)) for variable in grouping]
        if any((factor.codes < 0).any() for factor in factors):
            raise EarbenchError(f"{term_name(grouping)} is undefined in some rows.")
        levels, examples = distinct_rows(factors, len(factors[0]))
        parts = [np.asarray(factor[examples], object) for factor in factors]
        return levels, pd.Index([":".join(labels) for labels in zip(*parts, strict=True)])

    def _random_parts(self, merged: Columns, sizes: np.ndarray) -> list[RandomPart]:
        groupings = {t.grouping: self.levels_at(t.grouping, merged) for t in self.formula.random}
        for grouping, (_, labels) in sorted(groupings.items(), key=lambda item: -len(item[1][1])):
            name = term_name(grouping)
            self.groups[name] = len(labels)
            self.notes += _lookalike_notes(name, labels)
            if len(labels) == 1:
                self.notes.append(
                    f"There is only one {name} ({labels[0]}), so its random effects were left out "
                    f"and the results describe that {name} alone."
                )
            elif len(labels) == sizes.sum():
                self.notes.append(
                    f"Each {name} has a single trial, which says nothing about their spread. Leave that term out."
                )
        terms = [
            RandomTerm(term.effects.without_variables(self._constant), term.grouping, term.split)
            for term in self.formula.random
            if len(groupings[term.grouping][1]) > 1
        ]
        terms = list(dict.fromkeys(terms))
        counts = [len(groupings[term.grouping][1]) for term in terms]
        if any(later > earlier for earlier, later in itertools.pairwise(counts)):
            # lme4 sorts upwards and then reverses, which also reverses ties.
            terms = [terms[index] for index in np.argsort(counts, kind="stable")[::-1]]
        parts: list[RandomPart] = []
        for term in terms:
            if part := self._random_part(term, merged, *groupings[term.grouping], parts):
                parts.append(part)
        return parts

    def _random_part(
        self,
        term: RandomTerm,
        merged: Columns,
        levels: np.ndarray,
        labels: pd.Index,
        before: list[RandomPart],
    ) -> RandomPart | None:
        grouping = term_name(term.grouping)
        whole = self.coding.matrix(term.effects, merged, len(levels))
        width = len(whole.names) + sum(len(part.columns) for part in before)
        if width > MAX_RANDOM_COLUMNS or width * width * len(levels) > 4 * MAX_ENTRIES:
            raise EarbenchError(
                f"The random terms have {width} effects for each of {len(levels):,} distinct rows. The limits "
                f"are {MAX_RANDOM_COLUMNS} effects, and {4 * MAX_ENTRIES:,} for rows × effects²."
            )
        kept = independent_columns(whole.values)
        z = whole.select(kept)
        if dropped := [name for name in whole.names if name not in z.names]:
            self.notes.append(f"Dropped the {grouping} slope for {listed(dropped)}, which adds nothing new.")
        if term.split and len(kept) > 1 and set(term.effects.variables) & set(self.coding.levels):
            self.notes.append(
                f"As in lme4, || leaves the {grouping} effects of {term_name(term.effects.terms[0])} correlated "
                "with each other, one for each level, so their variances overlap with any intercept's. "
                "Code the factor as numbers to part them."
            )
        if not kept:
            return None
        repeats = sum(part.block.grouping == grouping for part in before)
        name = f"{grouping}.{repeats}" if repeats else grouping
        return RandomPart(name, term, z.names, kept, labels, Block(grouping, levels, len(labels), z.values))


def listed(names: Collection[str], most: int = 6, separator: str = ", ") -> str:
    shown = separator.join(itertools.islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _factor_notes(name: str, levels: list[str]) -> list[str]:
    if len(levels) == 1:
        return [f"{name} is always {levels[0]} in these data, so it was left out of the model."]
    words = np.array(levels)[np.isnan(pd.to_numeric(np.array(levels, object), errors="coerce").astype(float))]
    measures = [re.fullmatch(rf"[-+−]?[\d.,]+\s*({UNIT}|%)", word, re.IGNORECASE) for word in words]
    if len(words) and (2 * len(words) < len(levels) or all(measures)):
        return [
            f"{name} is treated as a factor with {len(levels)} levels, as it holds the text '{words[0]}'."
        ]
    return []


def _lookalike_notes(name: str, levels: Iterable[str]) -> list[str]:
    """Case can matter, as in phonetic alphabets, so such levels are not merged."""
    seen: dict[str, str] = {}
    for level in levels:
        first = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().rstrip("."), level)
        if first != level:
            return [
                f"{name} has both '{first}' and '{level}', which count as different. If they aren't, spell them alike."
            ]
    return []
