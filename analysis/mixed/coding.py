"""Terms as columns of numbers, coded, named and ordered as by R's model.matrix."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from analysis.mixed.formula import Term, Terms, term_name
from analysis.mixed.syntax import Node
from analysis.mixed.variables import Columns, Evaluator, as_factor, is_factor
from auditory.errors import EarbenchError

CONTRASTS = ("treatment", "sum")
INTERCEPT = "(Intercept)"
MAX_COLUMNS = 2000
MAX_ENTRIES = 250_000_000


class Matrix(NamedTuple):
    values: np.ndarray
    names: list[str]
    terms: list[Term]  # of each column; the intercept's is empty

    def select(self, columns: list[int]) -> "Matrix":
        if len(columns) == len(self.names):
            return self
        return Matrix(
            self.values[:, columns], [self.names[c] for c in columns], [self.terms[c] for c in columns]
        )


class Coding:
    """Knows each factor's levels in the fitted data, so that new data are coded alike."""

    def __init__(
        self, evaluate: Evaluator, variables: Iterable[Node], columns: Columns, contrasts: str
    ) -> None:
        if contrasts not in CONTRASTS:
            raise EarbenchError(f"Contrasts are treatment or sum, not {contrasts!r}.")
        self.evaluate, self.contrasts = evaluate, contrasts
        self.levels: dict[Node, list[str]] = {}
        for variable in variables:
            if is_factor(values := evaluate(variable, columns)):
                self.levels[variable] = list(values.categories[np.bincount(values.codes).nonzero()[0]])

    def matrix(self, terms: Terms, columns: Columns, n_rows: int) -> Matrix:
        values = {variable: self._values(variable, columns) for variable in terms.variables}
        parts = [np.ones((n_rows, int(terms.intercept)))]
        names = [INTERCEPT] * terms.intercept
        owners: list[Term] = [()] * terms.intercept
        for term, in_full in zip(terms.terms, self._needs_every_level(terms), strict=True):
            suffixes = [self._suffixes(variable, values[variable], variable in in_full) for variable in term]
            width = len(names) + math.prod(map(len, suffixes))
            if width > MAX_COLUMNS or width * n_rows > MAX_ENTRIES:
                raise EarbenchError(
                    f"With {term_name(term)}, the model has {width:,} columns for {n_rows:,} distinct rows. "
                    f"The limits are {MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} entries. "
                    "A factor with many levels usually belongs after a bar, as in (1 | item)."
                )
            block, labels = np.ones((n_rows, 1)), [""]
            for variable, endings in zip(term, suffixes, strict=True):
                coded = values[variable]
                if variable in self.levels:
                    coded = self._contrast(len(self.levels[variable]), variable in in_full)[coded]
                # The first variable's columns vary fastest.
                block = (coded[:, :, None] * block[:, None, :]).reshape(n_rows, len(endings) * len(labels))
                labels = [f"{start}:{variable.source}{end}" for end in endings for start in labels]
            parts.append(block)
            names += [name[1:] for name in labels]
            owners += [term] * len(labels)
        return Matrix(np.hstack(parts), names, owners)

    def _values(self, variable: Node, columns: Columns) -> np.ndarray:
        """A factor's level numbers, or a covariate's columns."""
        values = self.evaluate(variable, columns)
        if variable not in self.levels:
            values = self.evaluate.numbers(variable, columns) if is_factor(values) else values
            if not np.isfinite(values).all():
                raise EarbenchError(f"{variable.source} is infinite or undefined in some rows.")
            return values if values.ndim == 2 else values[:, None]
        levels = self.levels[variable]
        codes = as_factor(values).set_categories(levels).codes
        if (codes < 0).any():
            raise EarbenchError(
                f"{variable.source} has no level '{as_factor(values)[codes.argmin()]}' in the fitted data. "
                f"It has {', '.join(levels[:20])}."
            )
        return codes

    def _needs_every_level(self, terms: Terms) -> list[set[Node]]:
        """R's rule: a factor takes contrasts only if the term without it is covered by an earlier one."""
        spans_constant, needs = terms.intercept, []
        earlier: list[set[Node]] = []
        for term in terms.terms:
            factors = [variable for variable in term if variable in self.levels]
            in_full = {f for f in factors if len(term) > 1 and not any(set(term) - {f} <= e for e in earlier)}
            if factors and not spans_constant:
                in_full.add(factors[0])
                spans_constant = True
            earlier.append(set(term))
            needs.append(in_full)
        return needs

    def _suffixes(self, variable: Node, values: np.ndarray, in_full: bool) -> list[str]:
        if variable not in self.levels:
            return [""] if values.shape[1] == 1 else [str(i + 1) for i in range(values.shape[1])]
        levels = self.levels[variable]
        if in_full:
            return levels
        return levels[1:] if self.contrasts == "treatment" else [str(i) for i in range(1, len(levels))]

    def _contrast(self, n_levels: int, in_full: bool) -> np.ndarray:
        identity = np.eye(n_levels)
        if in_full:
            return identity
        return identity[:, 1:] if self.contrasts == "treatment" else identity[:, :-1] - identity[:, -1:]
