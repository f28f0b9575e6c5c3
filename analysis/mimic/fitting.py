"""Which of many models errs most like people, or least? Each is known by its margins on a set of trials.

A margin is the wrong word's distance minus the right word's. With internal noise on both, the chance of
an error follows from it exactly, so noise is fitted without hearing anything again.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from analysis.mimic.measures import Floats, answer_sd, beyond_one_sd, signed_chi_squared
from auditory.errors import EarbenchError

Aim = Literal["match", "match-sd", "score"]
#: From chances of error, of shape (..., trials), to a number for each row that is least for the best.
Loss = Callable[[Floats], Floats]

_NOISES_DB = np.r_[0, np.geomspace(0.02, 50, 24)]
_TIE_DB = 1e-6


def error_chances(margins_db: Floats, internal_noise_db: Floats | float) -> Floats:
    return special.ndtr(-margins_db / (np.sqrt(2) * np.maximum(internal_noise_db, _TIE_DB)))


def loss_of(aim: Aim, trials: pd.DataFrame, cells: pd.DataFrame, by: Sequence[str]) -> Loss:
    """For the model's `trials`, against people's `cells`. Rates without trials match by mean difference."""
    if aim == "score":
        return lambda chances: chances.mean(axis=-1)
    placed = trials[list(by)].assign(trial=np.arange(len(trials)))
    placed = placed.merge(cells[list(by)].assign(cell=np.arange(len(cells))), on=list(by))
    n_model = np.bincount(placed["cell"], minlength=len(cells))
    shares = 1 / n_model[placed["cell"]]
    averaging = sparse.csr_array((shares, (placed["trial"], placed["cell"])), shape=(len(trials), len(cells)))
    people = cells["people_error"].to_numpy()

    if aim == "match-sd":
        people_sd = cells.reindex(columns=["people_sd"])["people_sd"].to_numpy()
        if np.isnan(people_sd).all():
            raise EarbenchError("The within-one-SD measure needs the trials of two people or more.")

        def within_one_sd(chances: Floats) -> Floats:
            model = chances @ averaging
            return np.sqrt(
                np.nansum(beyond_one_sd(people, people_sd, model, answer_sd(model, n_model)), axis=-1)
            )

        return within_one_sd
    if "people_trials" not in cells:
        return lambda chances: np.abs(chances @ averaging - people).mean(axis=-1)
    n_people = cells["people_trials"].to_numpy()
    return lambda chances: np.abs(signed_chi_squared(people, n_people, chances @ averaging, n_model)).mean(
        axis=-1
    )


def fit_noise(margins_db: Floats, loss: Loss, *, fixed_db: float | None) -> tuple[float, float]:
    """The best internal noise in dB, unless it is fixed, and the loss that it leaves."""

    def loss_at(noise_db: float) -> float:
        return float(loss(error_chances(margins_db, noise_db)))

    if fixed_db is not None:
        return fixed_db, loss_at(fixed_db)
    best = int(loss(error_chances(margins_db, _NOISES_DB[:, None])).argmin())
    bounds = _NOISES_DB[max(best - 1, 0)], _NOISES_DB[min(best + 1, len(_NOISES_DB) - 1)]
    refined = optimize.minimize_scalar(loss_at, bounds=bounds, options={"xatol": 0.002}).x
    # Rounded, so that the value printed is the value judged.
    noise_db = min((round(float(value), 3) for value in (_NOISES_DB[best], refined)), key=loss_at)
    return noise_db, loss_at(noise_db)
