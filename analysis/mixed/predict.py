"""A fitted model's predictions, and new outcomes drawn from it."""

import numpy as np
import pandas as pd

from analysis.mixed.engine import Estimates
from analysis.mixed.means import estimable
from analysis.mixed.model import Model
from analysis.mixed.variables import read_column, take
from analysis.tables import match_columns


def fitted_eta(model: Model, beta: np.ndarray, effects: list[np.ndarray] | None) -> np.ndarray:
    """η for each used row. `effects` holds each random term's effects, a row for each level."""
    eta = (model.fixed.matrix.values @ beta + model.offset)[model.cells]
    for part, by_level in zip(model.random, effects or [], strict=False):
        eta += (part.block.z * by_level[part.block.levels]).sum(axis=1)
    return eta[model.merged_rows]


def new_eta(model: Model, estimates: Estimates, frame: pd.DataFrame, *, random: bool) -> np.ndarray:
    """η for new rows. An unseen participant or item is an average one; an incomplete row gives NaN."""
    parts = model.random if random else []
    variables = [v for part in parts for v in (*part.term.effects.variables, *part.term.grouping)]
    names = dict.fromkeys([*model.cell_columns, *(name for v in variables for name in v.columns)])
    frame = match_columns(frame, names)
    complete = frame[list(names)].notna().all(axis=1).to_numpy()
    columns, size = take({name: read_column(frame[name]) for name in names}, complete), int(complete.sum())
    whole = model.coding.matrix(model.terms, columns, size).values
    eta = whole[:, model.fixed.kept] @ estimates.beta + model.offset_at(columns, size)
    eta[~estimable(model, whole)] = np.nan
    for part, modes in zip(parts, estimates.modes, strict=False):
        levels, labels = model.levels_at(part.term.grouping, columns)
        effects = np.vstack([modes, np.zeros(modes.shape[1])])[part.labels.get_indexer(labels)[levels]]
        eta += (model.coding.matrix(part.term.effects, columns, size).values[:, part.kept] * effects).sum(
            axis=1
        )
    every = np.full(len(frame), np.nan)
    every[complete] = eta
    return every


def draw_successes(model: Model, estimates: Estimates, rng: np.random.Generator) -> np.ndarray:
    """New successes for each used row, from new participants and items."""
    effects = [
        rng.multivariate_normal(np.zeros(len(covariance)), covariance, part.block.n_levels, method="eigh")
        for part, covariance in zip(model.random, estimates.covariances, strict=True)
    ]
    probability = model.link.probability(fitted_eta(model, estimates.beta, effects))
    return rng.binomial(model.trials.counts.sum(axis=0).astype(np.int64), probability)
