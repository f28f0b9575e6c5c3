"""The parametric bootstrap: draw new listeners, items and answers from a fit, and refit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from analysis.mixed.engine import Earbench, Estimates
from analysis.mixed.means import critical_z
from analysis.mixed.model import Model
from analysis.mixed.predict import draw_successes
from analysis.parallel import map_jobs
from auditory.errors import EarbenchError

MAX_DRAWS = 100_000
_BATCH = 20

# Given the results as they arrive and their number, yields them again.
Progress = Callable[[Iterable[np.ndarray], int], Iterable[np.ndarray]]


@dataclass(frozen=True)
class Bootstrap:
    estimate: pd.Series
    draws: pd.DataFrame  # a row for each refit that converged; a column for each fixed effect and each SD
    notes: list[str]

    def intervals(self, *, level: float = 0.95) -> pd.DataFrame:
        """estimate, se, and the percentile interval as lower and upper."""
        critical_z(level)
        lower, upper = (self.draws.quantile(0.5 + side * level / 2) for side in (-1, 1))
        table = {"estimate": self.estimate, "se": self.draws.std(), "lower": lower, "upper": upper}
        return pd.DataFrame(table).rename_axis("name")


def bootstrap(
    model: Model,
    estimates: Estimates,
    n_draws: int,
    rng: np.random.Generator,
    *,
    scheduler: str | None,
    workers: int | None,
    progress: Progress | None,
) -> Bootstrap:
    if not 2 <= n_draws <= MAX_DRAWS:
        raise EarbenchError(f"A bootstrap takes from 2 to {MAX_DRAWS:,} draws.")
    rngs = rng.spawn(n_draws)
    batches = [rngs[start : start + _BATCH] for start in range(0, n_draws, _BATCH)]
    results = map_jobs(partial(_refit, model, estimates), batches, scheduler=scheduler, workers=workers)
    sds = [f"sd({column} | {part.name})" for part in model.random for column in part.columns]
    names = model.fixed.matrix.names + sds
    draws = np.concatenate(list(progress(results, len(batches)) if progress else results))
    converged = pd.DataFrame(draws, columns=names).dropna()
    notes = []
    if failed := n_draws - len(converged):
        notes.append(f"{failed:,} of {n_draws:,} bootstrap refits did not converge and were left out.")
    if estimates.unbounded.any():
        notes.append(
            "Bootstrap intervals are too narrow for coefficients at a ceiling or floor. Use Wald's there."
        )
    return Bootstrap(pd.Series(_statistics(estimates), names), converged, notes)


def _statistics(estimates: Estimates) -> np.ndarray:
    return np.concatenate([estimates.beta, *(np.sqrt(c.diagonal()) for c in estimates.covariances)])


def _refit(model: Model, truth: Estimates, rngs: list[np.random.Generator]) -> np.ndarray:
    sizes, rows = model.trials.counts.sum(axis=0), []
    for rng in rngs:
        successes = draw_successes(model, truth, rng)
        estimates = Earbench(model, np.array([successes, sizes - successes])).estimates(measured=False)
        rows.append(_statistics(estimates) * (1 if estimates.converged else np.nan))
    return np.array(rows)
