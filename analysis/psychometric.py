"""Psychometric functions, and thresholds with intervals.

    p(x) = guess + (1 − guess − lapse) · logistic(slope · (x − midpoint))

The posterior is computed on a grid that closes in on its peak. Unlike maximum likelihood, that gives
a finite answer for the short, perfectly separated runs that staircases produce.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from auditory.errors import EarbenchError

Floats = NDArray[np.float64]

MIN_TRIALS = 10
_MAX_LEVELS = 60
_MAX_LAPSE = 0.1
#: The prior on the lapse rate falls off exponentially, with this mean.
_USUAL_LAPSE = 0.02
_GRID = (41, 21, 7)  # threshold, log slope, lapse
_MAX_PASSES = 8


@dataclass(frozen=True)
class Psychometric:
    """`threshold` is where accuracy equals `target`, with a 95% credible interval from `low` to `high`.

    Where the data cannot give one, the numbers are NaN and `reason` says why.
    """

    guess: float
    target: float
    trials: int
    threshold: float = np.nan
    low: float = np.nan
    high: float = np.nan
    slope: float = np.nan  # log-odds per unit; negative where a higher level is harder
    lapse: float = np.nan
    reason: str = ""

    def predict(self, level: ArrayLike) -> Floats:
        return _curve(np.asarray(level) - self.threshold, self.slope, self.lapse, self.guess, self.target)


def _curve(
    offset: Floats, slope: Floats | float, lapse: Floats | float, guess: float, target: float
) -> Floats:
    span = 1 - guess - lapse
    return guess + span * special.expit(slope * offset + special.logit((target - guess) / span))


def fit_psychometric(
    level: ArrayLike,
    correct: ArrayLike,
    *,
    guess: float,
    target: float | None = None,
    lapse: float | None = None,
) -> Psychometric:
    """Fit one listener's trials. By default `target` is halfway from `guess` to 1, and `lapse` is fitted."""
    target = (1 + guess) / 2 if target is None else target
    if not 0 <= guess < target < 1 - (lapse or 0) <= 1:
        raise EarbenchError(
            "A threshold's target must lie above the guess rate, and below 1 less the lapse rate."
        )
    x, y = np.asarray(level, dtype=float), np.asarray(correct, dtype=float)
    known = np.isfinite(x) & ~np.isnan(y)
    x, y = x[known], y[known]
    if reason := _why_not(x, y):
        return Psychometric(guess, target, len(x), reason=reason)

    sign = 1.0 if np.cov(x, y)[0, 1] >= 0 else -1.0
    levels, n, right = _tally(x, y)
    width = np.ptp(x)
    lapses = (0.0, min(_MAX_LAPSE, (1 - target) / 2)) if lapse is None else (lapse, lapse)
    # The curve may take from a fiftieth to forty times the range of the levels to rise from 10% to 90%.
    log_slope_bounds = (np.log(0.11 / width), np.log(220 / width))
    bounds: list[tuple[float, ...]] = [(x.min() - width, x.max() + width), log_slope_bounds, lapses]
    for _ in range(_MAX_PASSES):
        axes = [_midpoints(bound, size) for bound, size in zip(bounds, _GRID, strict=True)]
        thresholds, log_slopes, rates = (axis[..., None] for axis in np.ix_(*axes))
        p = _curve(levels - thresholds, sign * np.exp(log_slopes), rates, guess, target).clip(
            1e-12, 1 - 1e-12
        )
        log_posterior = np.log(p) @ right + np.log1p(-p) @ (n - right) - axes[2] / _USUAL_LAPSE
        # Levels are chosen to span the rise, so one of more than twice their range needs evidence.
        log_posterior -= 2 * np.square(np.minimum(axes[1] - np.log(2.2 / width), 0))[:, None]
        posterior = np.exp(log_posterior - log_posterior.max())
        margins = [np.moveaxis(posterior, i, 0).sum(axis=(1, 2)) / posterior.sum() for i in range(3)]
        closer = [_quantiles(*pair, (2e-4, 1 - 2e-4), spare=1) for pair in zip(bounds, margins, strict=True)]
        if all(np.ptp(new) >= 0.6 * np.ptp(old) for new, old in zip(closer, bounds, strict=True)):
            break
        used, bounds = bounds, closer
    else:
        bounds = used

    low, threshold, high = _quantiles(bounds[0], margins[0], (0.025, 0.5, 0.975))
    if not x.min() <= threshold <= x.max():
        return Psychometric(guess, target, len(x), reason="the threshold lies outside the levels tested")
    slope, rate = sign * np.exp(margins[1] @ axes[1]), margins[2] @ axes[2]
    is_flat = abs(slope) * width < 1.3
    if high - low > (0.75 if is_flat else 1.5) * width:
        return Psychometric(
            guess, target, len(x), reason="accuracy changed too little over the levels tested"
        )
    return Psychometric(guess, target, len(x), threshold, low, high, float(slope), float(rate))


def _why_not(x: Floats, y: Floats) -> str:
    if len(x) < MIN_TRIALS:
        return f"fewer than {MIN_TRIALS} answers"
    if np.ptp(x) == 0:
        return "only one level was tested"
    return "" if np.ptp(y) else f"every answer was {'right' if y[0] else 'wrong'}"


def _tally(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Levels, trials and right answers. Very many levels are merged with their neighbours."""
    levels, index = np.unique(x, return_inverse=True)
    if len(levels) > _MAX_LEVELS:
        index = index * _MAX_LEVELS // len(levels)
    n = np.bincount(index).astype(float)
    return np.bincount(index, x) / n, n, np.bincount(index, y).astype(float)


def _midpoints(bounds: tuple[float, ...], size: int) -> Floats:
    low, high = bounds
    return np.array([low]) if low == high else low + (high - low) * (np.arange(size) + 0.5) / size


def _quantiles(
    bounds: tuple[float, ...], mass: Floats, shares: tuple[float, ...], *, spare: int = 0
) -> tuple[float, ...]:
    """Quantiles of a histogram over `bounds`. `spare` moves the outer two out by that many bins."""
    low, high = bounds
    found = np.interp(shares, np.append(0, mass.cumsum()), np.linspace(low, high, len(mass) + 1))
    found[[0, -1]] += np.array([-spare, spare]) * (high - low) / len(mass)
    return tuple(found.clip(low, high).tolist())
