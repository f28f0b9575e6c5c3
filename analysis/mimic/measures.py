"""Messing's two measures of how far a model's errors lie from people's (his section 5.2)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from analysis.summaries import accuracy_by_listener, flat, grouped

Floats = NDArray[np.float64]

#: The 5% point of χ² with one degree of freedom.
CRITICAL_CHI_SQUARED = 3.841


def signed_chi_squared(
    people: ArrayLike, n_people: ArrayLike, model: ArrayLike, n_model: ArrayLike
) -> Floats:
    """Of two error rates and their numbers of trials, uncorrected. Positive where people did better."""
    people, n_people, model, n_model = (
        np.asarray(x, dtype=float) for x in (people, n_people, model, n_model)
    )
    pooled = (people * n_people + model * n_model) / (n_people + n_model)
    variance = pooled * (1 - pooled) * (1 / n_people + 1 / n_model)
    return (model - people) * np.abs(model - people) / np.where(variance > 0, variance, np.inf)


def beyond_one_sd(people: ArrayLike, people_sd: ArrayLike, model: ArrayLike, model_sd: ArrayLike) -> Floats:
    """Each cell's term of the within-one-SD measure, which is the root of their sum."""
    return np.square(np.maximum(np.abs(np.subtract(model, people)) - people_sd, 0)) / np.asarray(model_sd)


def answer_sd(error: ArrayLike, n: ArrayLike) -> Floats:
    """The SD of single answers, as in the thesis's example. With no errors, half of one keeps it above 0."""
    n = np.maximum(n, 2)
    error = np.clip(error, 0.5 / n, 1 - 0.5 / n)
    return np.sqrt(error * (1 - error) * n / (n - 1))


def people_cells(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`people_trials`, `people_error` and, across listeners, `people_sd`, which is missing for one listener."""
    cells = grouped(accuracy_by_listener(trials, by), by).agg(
        people_trials=("trials", "sum"), right=("right", "sum"), people_sd=("accuracy", "std")
    )
    return flat(cells.assign(people_error=1 - cells.pop("right") / cells["people_trials"]), by)


def model_cells(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    cells = grouped(trials, by)["correct"].agg(model_trials="size", accuracy="mean")
    return flat(cells.assign(model_error=1 - cells.pop("accuracy")), by)


def compare(people: pd.DataFrame, model: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Two trial tables, in each cell that both have: errors as proportions, and both measures."""
    model = model.assign(correct=model["correct"].astype(float))
    return _measured(people_cells(people, by).merge(model_cells(model, by), on=list(by)))


def pool(people: pd.DataFrame, cells: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The finer `cells` of `compare`, pooled. As in the thesis, χ² is their mean, and takes the overall sign.

    The model's errors count as often as people met each cell, which after a staircase is far from evenly.
    """
    weighted = cells.assign(
        errors=cells["model_error"] * cells["people_trials"], size=cells["chi_squared"].abs()
    )
    model = grouped(weighted, by).agg(
        model_trials=("model_trials", "sum"), model_error=("errors", "sum"), size=("size", "mean")
    )
    table = people_cells(people, by).merge(flat(model, by), on=list(by))
    size, table["model_error"] = table.pop("size"), table["model_error"] / table["people_trials"]
    table = _measured(table)
    return table.assign(chi_squared=np.copysign(size, table["difference"]))


def _measured(cells: pd.DataFrame) -> pd.DataFrame:
    cells["model_sd"] = answer_sd(cells["model_error"], cells["model_trials"])
    cells["difference"] = cells["model_error"] - cells["people_error"]
    cells["chi_squared"] = signed_chi_squared(
        cells["people_error"], cells["people_trials"], cells["model_error"], cells["model_trials"]
    )
    cells["beyond_one_sd"] = beyond_one_sd(
        cells["people_error"], cells["people_sd"], cells["model_error"], cells["model_sd"]
    )
    return cells
