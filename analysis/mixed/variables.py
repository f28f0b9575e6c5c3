"""The values of a formula's variables: floats, or categories with R's order of levels."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from analysis.mixed.linear import orthonormaliser
from analysis.mixed.syntax import COMPARISONS, Node
from auditory.errors import EarbenchError

MAX_DEGREE = 10

Values = Any  # an array of floats, with a column for each power after poly(), or a pd.Categorical
Columns = dict[str, Values]

_FLAGS = ["FALSE", "TRUE"]
_OPERATORS: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power},
    **dict(
        zip(COMPARISONS, [getattr(operator, n) for n in ("eq", "ne", "lt", "le", "gt", "ge")], strict=True)
    ),
}


def is_factor(values: Values) -> bool:
    return isinstance(values, pd.Categorical)


def label(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return _FLAGS[int(value)]
    return f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)


def read_column(series: pd.Series) -> Values:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.array.rename_categories(label)
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind in "iu" and (series.abs() > 1e15).any():
        return as_factor(series)  # such numbers are identifiers, which floats would merge
    if series.dtype.kind in "iuf":
        return series.to_numpy(dtype=float, na_value=np.nan)
    codes, distinct = pd.factorize(series)
    levels, merged = np.unique(np.array([label(value) for value in distinct], object), return_inverse=True)
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], levels, validate=False)


def as_factor(values: Values) -> pd.Categorical:
    if is_factor(values):
        return values
    codes, numbers = pd.factorize(values, sort=True)
    merged, levels = pd.factorize(np.array([label(number) for number in numbers.tolist()], object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], levels, validate=False)


def distinct_rows(columns: list[Values], n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct combinations. Returns each row's number, and one row for each number."""
    key, size = np.zeros(n_rows, np.int64), 1
    for values in columns:
        codes, levels = (values.codes, values.categories) if is_factor(values) else pd.factorize(values)
        if size * len(levels) >= 2**62:
            key, size = pd.factorize(key)[0], n_rows
        key *= len(levels)
        key += codes
        size *= len(levels)
    if size > 8 * n_rows:
        key, size = pd.factorize(key, sort=True)[0], n_rows
    example = np.full(size, -1)
    example[key] = np.arange(n_rows)
    present = example >= 0
    return (np.cumsum(present) - 1)[key], example[present]


def take(columns: Columns, rows: np.ndarray) -> dict[str, Values]:
    return {name: values[rows] for name, values in columns.items()}


class Evaluator:
    """Computes variables from columns. scale() and poly() keep the constants of the first data they see."""

    def __init__(self) -> None:
        self._learnt: dict[Node, Any] = {}

    def __call__(self, node: Node, columns: Columns) -> Values:
        if node.kind == "name":
            return columns[node.value]
        if node.kind == "number":
            return np.float64(node.value)
        if node.kind == "brackets" or node.calls("I", "offset"):
            return self(node.parts[0], columns)
        if node.kind == "sign":
            return self.numbers(node.parts[0], columns) * (1 if node.value == "+" else -1)
        if node.applies(*COMPARISONS) and node.columns:
            return self._compare(node, columns)
        if node.calls("factor", "as.factor", "relevel") and node.columns:
            return self._factor(node, columns)
        with np.errstate(all="ignore"):
            if node.applies("+", "-", "*", "/", "^"):
                return _OPERATORS[node.value](*(self.numbers(part, columns) for part in node.parts))
            if node.calls("log", "log2", "log10", "sqrt", "exp", "abs"):
                return getattr(np, node.value)(self.numbers(node.parts[0], columns))
            if node.calls("scale", "poly") and node.arguments["x"].columns:
                x = self.numbers(node.arguments["x"], columns)
                return self._scale(node, x) if node.value == "scale" else self._poly(node, x)
        raise EarbenchError(f"The formula can't compute {node.source}.")

    def numbers(self, node: Node, columns: Columns) -> np.ndarray:
        values = self(node, columns)
        if not is_factor(values):
            _require_one_column(node, values)
            return values
        if set(values.categories) <= set(_FLAGS):
            return np.append(values.categories == "TRUE", np.nan)[values.codes]
        numbers = pd.to_numeric(values.categories, errors="coerce").to_numpy(float)
        if np.isnan(numbers).any():
            word = values.categories[np.isnan(numbers)][0]
            raise EarbenchError(f"The formula needs numbers in {node.source}, which holds '{word}'.")
        return np.append(numbers, np.nan)[values.codes]

    def _compare(self, node: Node, columns: Columns) -> pd.Categorical:
        sides = [part.value if part.kind in ("text", "flag") else self(part, columns) for part in node.parts]
        numeric = any(isinstance(side, np.ndarray | float) for side in sides)
        if node.value in ("==", "!=") and not numeric:
            left, right = (np.asarray(side, object) for side in sides)
        else:
            left, right = (self.numbers(part, columns) for part in node.parts)
        codes = np.where(pd.isna(left) | pd.isna(right), -1, _OPERATORS[node.value](left, right))
        return pd.Categorical.from_codes(codes, _FLAGS)

    def _factor(self, node: Node, columns: Columns) -> pd.Categorical:
        values = self(node.arguments["x"], columns)
        _require_one_column(node.arguments["x"], values)
        if not np.ndim(values):
            raise EarbenchError(f"{node.source} needs a column.")
        factor = as_factor(values)
        if node.value != "relevel":
            return factor
        reference, levels = node.arguments["ref"], list(factor.categories)
        if node not in self._learnt and (reference.kind != "text" or reference.value not in levels):
            raise EarbenchError(f"{node.source} needs one of these, in quotes: {', '.join(levels[:20])}.")
        self._learnt[node] = reference.value
        return factor.reorder_categories(sorted(levels, key=lambda level: level != reference.value))

    def _scale(self, node: Node, x: np.ndarray) -> np.ndarray:
        if node not in self._learnt:
            seen = x[~np.isnan(x)]
            centre = seen.sum() / len(seen) if _flag(node, "center", default=True) else 0.0
            spread = np.sqrt(np.sum((seen - centre) ** 2) / max(len(seen) - 1, 1))
            self._learnt[node] = centre, spread if _flag(node, "scale", default=True) and spread else 1.0
        centre, spread = self._learnt[node]
        return (x - centre) / spread

    def _poly(self, node: Node, x: np.ndarray) -> np.ndarray:
        source = node.arguments["degree"].source
        if source not in map(str, range(1, MAX_DEGREE + 1)):
            raise EarbenchError(f"The degree in {node.source} must be a whole number from 1 to {MAX_DEGREE}.")
        degree = int(source)
        if _flag(node, "raw", default=False):
            return np.vander(x, degree + 1, increasing=True)[:, 1:]
        if node not in self._learnt:
            seen = x[np.isfinite(x)]
            if len(np.unique(seen)) <= degree:
                raise EarbenchError(f"{node.source} needs at least {degree + 1} different values.")
            powers = np.vander((seen - seen.mean()) / seen.std(), degree + 1, increasing=True)
            mix = orthonormaliser(powers, np.ones(len(seen))) / np.sqrt(len(seen))
            self._learnt[node] = seen.mean(), seen.std(), mix[:, 1:]
        centre, spread, mix = self._learnt[node]
        return np.vander((x - centre) / spread, degree + 1, increasing=True) @ mix


def _require_one_column(node: Node, values: Values) -> None:
    if values.ndim > 1:
        raise EarbenchError(f"{node.source} has several columns, so it must be a term of its own.")


def _flag(node: Node, keyword: str, *, default: bool) -> bool:
    if keyword not in node.arguments:
        return default
    if node.arguments[keyword].kind != "flag":
        raise EarbenchError(f"In {node.source}, {keyword} must be TRUE or FALSE.")
    return node.arguments[keyword].value == "TRUE"
