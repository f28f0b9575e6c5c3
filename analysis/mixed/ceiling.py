"""Cells whose estimates run to infinity, because every answer in them is right, or every one wrong."""

import numpy as np
from scipy import special

from analysis.mixed.linear import split_space, undetermined
from analysis.mixed.link import SCORE, WEIGHT, Link


def find_unbounded(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """+1 for each cell that the likelihood drives to +∞, −1 for −∞, and 0 for the rest."""
    sides = (counts[1] == 0).astype(float) - (counts[0] == 0)
    pure, unbounded = sides != 0, np.zeros(len(x), bool)
    if pure.any():
        # A direction of escape must leave every cell with mixed answers alone.
        unbounded[pure] = _escaping(sides[pure, None] * x[pure] @ split_space(x[~pure])[1])
    # A cell that the bounded ones determine is merely extreme.
    return sides * (undetermined(x, unbounded) if unbounded.any() else unbounded)


def _escaping(rows: np.ndarray) -> np.ndarray:
    """The rows that some direction raises while lowering none.

    Newton's method on their logistic loss comes to rest on the others, and moves these a logit or so a step.
    """
    margin = np.where(np.abs(rows).max(axis=1, initial=0) > 1e-9, 0, np.nan)
    for _ in range(200):
        if not (open_ := np.isfinite(margin)).any():
            break
        moving, miss = rows[open_], special.expit(-margin[open_])
        gradient, information = miss @ moving, (moving.T * (miss * (1 - miss))) @ moving
        ridge = 1e-15 * (1 + information.trace()) * np.eye(len(gradient))
        step = np.linalg.solve(information + ridge, gradient)
        move = moving @ step
        if move.min() > -1e-10 and move.max() > 0.1:  # the step itself is such a direction
            margin[open_] += np.where(move > 1e-3, np.inf, 0)
        elif gradient @ step < 1e-9:
            margin[open_] += np.where((margin[open_] > 10) & (np.abs(move) > 0.01), np.inf, 0)
            break
        else:
            loss = np.logaddexp(0, -margin[open_]).sum()
            while np.logaddexp(0, -margin[open_] - move).sum() > loss + 1e-9:
                move /= 2
            margin[open_] += move
    return np.isinf(margin)


def weak_prior(x: np.ndarray, sizes: np.ndarray, unbounded: np.ndarray) -> np.ndarray:
    """Imaginary trials for each cell: half a success and half a failure for each direction of escape.

    They are shared among the unbounded cells by leverage, so the prior doesn't depend on the contrasts.
    """
    prior = np.zeros(len(x))
    weighted = x[unbounded] * np.sqrt(sizes[unbounded])[:, None]
    escapes = split_space(x[~unbounded])[1]
    prior[unbounded] = 0.5 * (np.linalg.qr(weighted @ escapes)[0] ** 2).sum(axis=1)
    return prior


def fit_without_random_effects(
    x: np.ndarray, offset: np.ndarray, counts: np.ndarray, link: Link, *, tolerance: float = 1.0
) -> np.ndarray:
    """Rough coefficients, with a ridge that keeps them finite. `tolerance` is twice the gain forgone."""
    beta, rows, ridge = np.zeros(x.shape[1]), np.empty((4, len(x))), 0.2 / link.logit_units**2
    for _ in range(12):
        eta = x @ beta + offset
        link.differentiate(eta, counts, rows)
        gradient = rows[SCORE] @ x - ridge * beta
        step = np.linalg.solve((x.T * rows[WEIGHT]) @ x + ridge * np.eye(len(beta)), gradient)
        beta += step / max(1, (np.abs(x @ step) / (2 + np.abs(eta))).max())
        if gradient @ step < tolerance:
            break
    return beta
