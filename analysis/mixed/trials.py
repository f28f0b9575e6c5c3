"""The rows of a table that a model uses, with their outcomes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.mixed.formula import Formula
from analysis.mixed.syntax import Node
from analysis.mixed.variables import Columns, Evaluator, is_factor, read_column, take
from analysis.tables import as_outcome, loose, match_columns, usable_rows
from auditory.errors import EarbenchError


@dataclass(frozen=True)
class Trials:
    index: pd.Index
    columns: Columns  # those that the formula's right side reads
    counts: np.ndarray  # each row's successes, then each row's failures
    outcome_columns: Columns  # those that the left side reads, unless it is a plain column of outcomes
    headers: dict[str, str]  # the table's own spelling of each column and flag
    evaluate: Evaluator
    left_out: dict[str, int]
    notes: list[str]


def select_trials(formula: Formula, frame: pd.DataFrame, include: Collection[str]) -> Trials:
    matched = match_columns(frame, formula.columns)
    headers = {loose(name): name for name in frame} | dict(zip(matched, frame, strict=True))
    usable, left_out = usable_rows(matched, include)
    frame = matched.loc[usable, list(formula.columns)]
    if repeated := set(frame.columns[frame.columns.duplicated()]):
        raise EarbenchError(f"The table has more than one column called '{min(repeated)}'.")
    notes = [f"Left out {count:,} {reason} {_rows(count)}." for reason, count in left_out.items()]
    if not usable.any():
        raise EarbenchError(" ".join(["There are no trials to fit.", *notes]))
    variables = formula.variables
    names = dict.fromkeys(name for variable in variables for name in variable.columns)
    if formula.response in variables:
        raise EarbenchError(f"{formula.response.source} is on both sides of the formula.")
    columns = {name: read_column(frame[name]) for name in names}
    evaluate = Evaluator()
    for variable in variables:
        # As in R, scale() and poly() take their constants before incomplete rows go.
        if variable.parts and not variable.calls("factor", "as.factor"):
            evaluate(variable, columns)
    counts, outcome_columns = _read_counts(formula.response, frame, notes)

    gaps = {f"no answer in {formula.response.source}": ~(counts.sum(axis=0) > 0)}
    gaps |= {f"no value for {name}": pd.isna(values) for name, values in columns.items()}
    kept = np.ones(len(frame), bool)
    for reason, missing in gaps.items():
        if count := int(np.count_nonzero(missing & kept)):
            notes.append(f"Left out {count:,} {_rows(count)} with {reason}.")
            left_out["missing"] = left_out.get("missing", 0) + count
            kept &= ~missing
    if not kept.any():
        raise EarbenchError(" ".join(["There are no trials to fit.", *notes]))
    index = frame.index
    if not kept.all():
        index, columns, counts = index[kept], take(columns, kept), counts[:, kept]
    return Trials(index, columns, counts, outcome_columns, headers, evaluate, left_out, notes)


def _rows(count: int) -> str:
    return "row" if count == 1 else "rows"


def _read_counts(response: Node, frame: pd.DataFrame, notes: list[str]) -> tuple[np.ndarray, Columns]:
    if not response.columns:
        raise EarbenchError(f"Before the ~ comes a column, not {response.source}.")
    if response.kind == "name" and not isinstance(frame[response.value].dtype, pd.CategoricalDtype):
        return _binary(frame[response.value]), {}
    columns, evaluate = {name: read_column(frame[name]) for name in response.columns}, Evaluator()
    if response.calls("cbind"):
        parts = [evaluate.numbers(response.arguments[side], columns) for side in ("successes", "failures")]
        counts = np.array(np.broadcast_arrays(*parts))
        seen = counts[~np.isnan(counts)]
        if not ((seen >= 0) & (seen < 1e12)).all() or (np.abs(seen - seen.round()) > 1e-6).any():
            raise EarbenchError(f"{response.source} must count successes and failures: whole numbers from 0.")
        return counts.round(), columns
    values = evaluate(response, columns)
    if values.ndim != 1:
        raise EarbenchError(f"{response.source} can't be an outcome.")
    series = pd.Series(values, frame.index, name=response.source)
    try:
        return _binary(series), columns
    except EarbenchError:
        if not is_factor(values) or len(values.categories) != 2:
            raise
    notes.append(f"The model predicts '{values.categories[1]}' as against '{values.categories[0]}'.")
    return _binary(series == values.categories[1]) * series.notna().to_numpy(), columns


def _binary(series: pd.Series) -> np.ndarray:
    try:
        outcome = as_outcome(series).to_numpy()
    except EarbenchError as error:
        hint = 'For counts, write cbind(right, wrong) before the ~, and for other words, column == "word".'
        raise EarbenchError(f"{error} {hint}") from error
    return np.array([outcome, 1 - outcome])
