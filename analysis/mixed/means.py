"""Marginal means and their contrasts, as emmeans computes them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from analysis.mixed.engine import Estimates
from analysis.mixed.linear import split_space
from analysis.mixed.model import Model
from analysis.mixed.variables import Values, is_factor, label, read_column, take
from auditory.errors import EarbenchError

MAX_GRID = 200_000
MAX_COMPARED = 200

Names = str | Sequence[str]
Settings = Mapping[str, Any] | None


def critical_z(level: float) -> float:
    if not 0 < level < 1:
        raise EarbenchError(f"A confidence level lies between 0 and 1, such as 0.95, not {level}.")
    return special.ndtri(0.5 + level / 2)


class Grid:
    """Means for each combination of `factors` within each of `by`.

    Other factors are averaged with equal weights, and covariates stand at their mean unless `at` sets them.
    """

    def __init__(self, model: Model, estimates: Estimates, factors: Names, by: Names, at: Settings) -> None:
        self.model, self.estimates = model, estimates
        self.factors, self.by = self._columns(factors), self._columns(by)
        shown = self.by + self.factors
        if not self.factors or len(set(shown)) < len(shown):
            raise EarbenchError("Name at least one factor for the means, and none twice.")
        settings = {self._columns(name)[0]: values for name, values in (at or {}).items()}
        axes = {name: self._axis(name, settings.get(name)) for name in [*shown, *model.cell_columns]}
        shape = [len(values) for values in axes.values()]
        if math.prod(shape) > MAX_GRID:
            raise EarbenchError(f"The means would need more than {MAX_GRID:,} combinations of conditions.")
        places = np.indices(shape).reshape(len(shape), -1)
        grid = {name: values[place] for (name, values), place in zip(axes.items(), places, strict=True)}
        size, n_means = places.shape[1], math.prod(shape[: len(shown)])
        whole = model.coding.matrix(model.terms, grid, size).values
        self.weights = whole.reshape(n_means, size // n_means, -1).mean(axis=1)
        self.offset = model.offset_at(grid, size).reshape(n_means, -1).mean(axis=1)
        firsts = take({name: grid[name] for name in shown}, np.arange(0, size, size // n_means))
        self.keys = pd.DataFrame({name: np.asarray(values) for name, values in firsts.items()})
        self.family_size = math.prod(shape[len(self.by) : len(shown)])

    def _columns(self, names: Names) -> list[str]:
        """A factor may be named by its column, `repeats`, or as in the formula, `factor(repeats)`."""
        known = {v.source: v.columns[0] for v in self.model.terms.variables if len(v.columns) == 1}
        known |= {name: name for name in self.model.cell_columns}
        names = [names] if isinstance(names, str) else names
        for name in names:
            if name not in known:
                predictors = ", ".join(self.model.cell_columns) or "none"
                raise EarbenchError(f"The model has no fixed effect '{name}'. It has {predictors}.")
        return [known[name] for name in names]

    def _axis(self, name: str, setting: Any) -> Values:
        values = self.model.cell_columns[name]
        if setting is not None:
            if not np.size(setting):
                raise EarbenchError(f"Give at least one value for {name}.")
            return read_column(pd.Series(np.atleast_1d(setting)))
        if is_factor(values):
            return values.unique().sort_values()
        if any(name in variable.columns for variable in self.model.coding.levels):
            return np.unique(values)
        return np.array([self.model.trials.columns[name].mean()])

    def _estimate(self, weights: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimates and standard errors. Those that depend on a cell without data are missing."""
        offset = np.where(estimable(self.model, weights), offset, np.nan)
        weights = weights[:, self.model.fixed.kept]
        se = np.sqrt((weights @ self.estimates.vcov * weights).sum(axis=1))
        return weights @ self.estimates.beta + offset, np.where(np.isnan(offset), np.nan, se)

    def means(self, level: float) -> pd.DataFrame:
        estimate, se = self._estimate(self.weights, self.offset)
        lower, upper = estimate - critical_z(level) * se, estimate + critical_z(level) * se
        probability = self.model.link.probability
        columns = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        columns |= {"probability": probability(estimate)}
        columns |= {"probability_lower": probability(lower), "probability_upper": probability(upper)}
        return pd.DataFrame(columns, index=self.keys.set_index(list(self.keys)).index)

    def contrasts(self, level: float) -> pd.DataFrame:
        size = self.family_size
        if not 2 <= size <= MAX_COMPARED:
            raise EarbenchError(
                f"Contrasts compare 2 to {MAX_COMPARED} means, and {':'.join(self.factors)} has {size}. "
                "For a covariate, give the values to compare with `at`."
            )
        families = np.arange(len(self.keys)).reshape(-1, size)
        first, second = np.array([pair for f in families for pair in itertools.combinations(f, 2)]).T
        estimate, se = self._estimate(
            self.weights[first] - self.weights[second], self.offset[first] - self.offset[second]
        )
        with np.errstate(invalid="ignore"):
            z = estimate / se
        p, critical = _tukey(z, size, level)
        table = {"estimate": estimate, "se": se, "z": z, "p": p}
        table |= {"lower": estimate - critical * se, "upper": estimate + critical * se}
        if self.model.link.name == "logit":
            with np.errstate(over="ignore"):
                table["odds_ratio"] = np.exp(estimate)
                table |= {f"odds_ratio_{end}": np.exp(table[end]) for end in ("lower", "upper")}
        names = [" ".join(map(label, key)) for key in self.keys[self.factors].itertuples(index=False)]
        keys = self.keys.iloc[first].assign(
            contrast=[f"{names[a]} - {names[b]}" for a, b in zip(first, second, strict=True)]
        )
        return pd.DataFrame(table, index=keys.set_index([*self.by, "contrast"]).index)


def estimable(model: Model, rows: np.ndarray) -> np.ndarray:
    """Whether each row of the whole design matrix has the same value whichever columns were dropped."""
    if not model.fixed.dropped:
        return np.ones(len(rows), bool)
    whole = model.coding.matrix(model.terms, model.cell_columns, len(model.cell_sizes)).values
    lengths = np.where(whole.any(axis=0), np.abs(whole).max(axis=0), 1)
    return np.abs(rows / lengths @ split_space(whole / lengths)[1]).max(axis=1, initial=0) < 1e-6


def _tukey(z: np.ndarray, n_means: int, level: float) -> tuple[np.ndarray, float]:
    """Adjusted p values, and the multiple of the standard error for simultaneous intervals."""
    alone, critical = 2 * special.ndtr(-np.abs(z)), critical_z(level)
    if n_means == 2:
        return alone, critical
    from scipy.stats import studentized_range  # slow to import

    spread = studentized_range(n_means, np.inf)
    adjusted = spread.sf(np.sqrt(2) * np.abs(z))
    # The integral loses its digits far out, where Bonferroni's bound is all but exact.
    bound = alone * math.comb(n_means, 2)
    return np.where(bound < 1e-9, bound, adjusted), spread.ppf(level) / np.sqrt(2)
