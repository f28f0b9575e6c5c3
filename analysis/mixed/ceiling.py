"""Cells whose estimates run to infinity, because every answer in them is right, or every one wrong."""

import numpy as np
from scipy import special

from analysis.mixed.linear import split_space, undetermined
from analysis.mixed.link import SCORE, WEIGHT, Link


def find_unbounded(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """+1 for each cell that the likelihood drives to +∞, −1 for −∞, and 0 for the rest.

    A direction of escape must leave every cell with mixed answers alone. In those directions a plain
    logistic fit comes to rest on the bounded cells and keeps moving the others by a logit or more a step.
    """
    sides = (counts[1] == 0).astype(float) - (counts[0] == 0)
    pure, unbounded = sides != 0, np.zeros(len(x))
    if not pure.any():
        return unbounded
    signed = sides[pure, None] * x[pure] @ split_space(x[~pure])[1]
    signed[np.abs(signed) < 1e-9] = 0
    if not signed.size:
        return unbounded
    margin = np.zeros(len(signed))
    for _ in range(200):
        miss = special.expit(-margin)
        gradient = miss @ signed
        information = (signed.T * (miss * (1 - miss))) @ signed
        step = np.linalg.solve(
            information + 1e-15 * (1 + information.trace()) * np.eye(len(gradient)), gradient
        )
        move = signed @ step
        if gradient @ step < 1e-9:
            break
        loss = np.logaddexp(0, -margin).sum()
        while np.logaddexp(0, -margin - move).sum() > loss + 1e-9:
            move /= 2
        margin += move
    unbounded[pure] = sides[pure] * ((margin > 10) & (np.abs(move) > 0.01))
    # A cell that the bounded ones determine is merely extreme.
    return unbounded * undetermined(x, unbounded != 0)


def weak_prior(x: np.ndarray, sizes: np.ndarray, unbounded: np.ndarray) -> np.ndarray:
    """Imaginary trials for each cell: half a success and half a failure for each direction of escape.

    They are shared among the unbounded cells by leverage, so the prior doesn't depend on the contrasts.
    """
    prior = np.zeros(len(x))
    weighted = x[unbounded] * np.sqrt(sizes[unbounded])[:, None]
    escapes = split_space(x[~unbounded])[1]
    prior[unbounded] = 0.5 * (np.linalg.qr(weighted @ escapes)[0] ** 2).sum(axis=1)
    return prior


def starting_values(x: np.ndarray, offset: np.ndarray, counts: np.ndarray, link: Link) -> np.ndarray:
    """Roughly the fit without random effects, with a ridge that keeps it finite."""
    beta, rows, ridge = np.zeros(x.shape[1]), np.empty((4, len(x))), 0.2 / link.logit_units**2
    for _ in range(12):
        eta = x @ beta + offset
        link.differentiate(eta, counts, rows)
        gradient = rows[SCORE] @ x - ridge * beta
        step = np.linalg.solve((x.T * rows[WEIGHT]) @ x + ridge * np.eye(len(beta)), gradient)
        beta += step / max(1, (np.abs(x @ step) / (2 + np.abs(eta))).max())
        if gradient @ step < 1:
            break
    return beta
