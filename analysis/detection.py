"""Signal detection: hits, false alarms, d′, ROC curves and their areas.

`signal` says whether the signal was there. `score` is the answer: 1 for yes and 0 for no, or a rating
that grows with confidence in "yes".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.summaries import PARTICIPANT, Z_95, across_listeners, flat, grouped
from analysis.tables import as_numbers, as_outcome
from auditory.errors import EarbenchError

CORRECTION = "For d′ and the criterion, a rate of 0 or 1 in N trials was taken as 1/(2N) or 1 − 1/(2N)."
#: The answers of Earbench's yes/no tasks. On the rating scale, "yes" starts at 3.
_RATINGS = {"sure_no": 1, "maybe_no": 2, "maybe_yes": 3, "sure_yes": 4, "no": 1, "yes": 4}
RATED_YES_FROM = 3
_MEASURES = ["hit_rate", "false_alarm_rate", "d_prime", "criterion"]


@dataclass(frozen=True)
class Area:
    """An ROC area with the variance of DeLong, DeLong and Clarke-Pearson (1988), for independent rows."""

    auc: float
    variance: float

    @property
    def interval(self) -> tuple[float, float]:
        """95%, or NaN where the trials show no spread to estimate it from."""
        if not self.variance > 0:
            return np.nan, np.nan
        half = Z_95 * self.variance**0.5
        return max(self.auc - half, 0.0), min(self.auc + half, 1.0)


def _split(signal: ArrayLike, *scores: ArrayLike) -> list[tuple[NDArray, NDArray]]:
    """Each score on signal trials and on noise trials, from the rows where nothing is missing."""
    truth, *values = (np.asarray(column, dtype=float) for column in (signal, *scores))
    whole = ~np.isnan([truth, *values]).any(axis=0)
    present, absent = whole & (truth == 1), whole & (truth == 0)
    if not (present.any() and absent.any()):
        raise EarbenchError("An ROC curve needs answered trials both with and without the signal.")
    return [(value[present], value[absent]) for value in values]


def _share_below(values: NDArray, others: NDArray) -> NDArray:
    """For each value, the share of the others that it beats, ties counting half."""
    others = np.sort(others)
    return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / (2 * len(others))


def _variance(*placements: NDArray) -> float:
    return float(sum(part.var(ddof=1) / len(part) if len(part) > 1 else np.nan for part in placements))


def roc_area(signal: ArrayLike, score: ArrayLike) -> Area:
    """The area under the empirical curve. For yes/no answers it is (1 + hits − false alarms)/2."""
    [(present, absent)] = _split(signal, score)
    wins = _share_below(present, absent)
    return Area(float(wins.mean()), _variance(wins, _share_below(absent, present)))


def compare_areas(signal: ArrayLike, first: ArrayLike, second: ArrayLike) -> dict[str, float]:
    """DeLong's paired test of two scores for the same trials: `difference`, `z` and `p`."""
    a, b = _split(signal, first, second)
    wins = _share_below(*a) - _share_below(*b)
    variance = _variance(wins, _share_below(*a[::-1]) - _share_below(*b[::-1]))
    z = wins.mean() / variance**0.5 if variance > 0 else np.nan
    return {"difference": float(wins.mean()), "z": float(z), "p": float(2 * special.ndtr(-abs(z)))}


def roc_curve(signal: ArrayLike, score: ArrayLike) -> pd.DataFrame:
    """`hit_rate` and `false_alarm_rate` if "yes" starts at each `cut`, from (1, 1) down to (0, 0)."""
    [(present, absent)] = _split(signal, score)
    cuts = np.append(np.union1d(present, absent), np.inf)
    hits, false_alarms = (1 - np.sort(part).searchsorted(cuts) / len(part) for part in (present, absent))
    return pd.DataFrame({"cut": cuts, "hit_rate": hits, "false_alarm_rate": false_alarms})


def trial_answers(trials: pd.DataFrame) -> pd.DataFrame:
    """Add `signal` and `score` (1 to 4) to the rows of a trial table whose `expected` is yes or no."""
    score = trials["response"].str.lower().map(_RATINGS).astype(float)
    if "rating" in trials:
        score = as_numbers(trials["rating"]).fillna(score)
    return trials.assign(signal=as_outcome(trials["expected"]), score=score)


def detection_table(answers: pd.DataFrame, by: Sequence[str] = (), *, yes_from: float = 1) -> pd.DataFrame:
    """Rates, d′, criterion and ROC area with DeLong's interval, from the columns `signal` and `score`.

    Rows are pooled within each cell of `by`, so put the participant in `by` for a table of listeners.
    A score of `yes_from` or more is a "yes". See `CORRECTION` for rates of 0 and 1.
    """
    answers = answers.dropna(subset=["signal", "score"])
    present, score = answers["signal"].to_numpy() == 1, answers["score"].to_numpy()
    yes = score >= yes_from
    counts = {"signal_trials": present, "noise_trials": ~present, "hits": present & yes}
    cells = grouped(answers[list(by)].assign(**counts, false_alarms=~present & yes), by)
    table = cells[[*counts, "false_alarms"]].sum()
    z = []
    for rate, count, trials in (
        ("hit_rate", "hits", "signal_trials"),
        ("false_alarm_rate", "false_alarms", "noise_trials"),
    ):
        n = table[trials].where(table[trials] > 0)
        table[rate] = table[count] / n
        z.append(special.ndtri(table[rate].clip(0.5 / n, 1 - 0.5 / n)))
    table["d_prime"], table["criterion"] = z[0] - z[1], -(z[0] + z[1]) / 2
    order = np.argsort(cells.ngroup().to_numpy(), kind="stable")
    areas = np.full((len(table), 3), np.nan)
    for cell, rows in enumerate(np.split(order, cells.size().cumsum().to_numpy()[:-1])):
        if 0 < present[rows].sum() < len(rows):
            area = roc_area(present[rows], score[rows])
            areas[cell] = area.auc, *area.interval
    table[["auc", "low", "high"]] = areas
    return flat(table, by)


def mean_detection(listeners: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Average a `detection_table` of participants, and test the area against 0.5 across them.

    A cell with one listener keeps that listener's DeLong interval, and has no test.
    """
    usable = listeners.dropna(subset="auc")
    table = across_listeners(usable, "auc", by, chance=0.5).drop(columns="sd")
    means = flat(grouped(usable, by)[[*_MEASURES, "low", "high"]].mean(), by)
    for bound in ("low", "high"):
        table[bound] = table[bound].where(table["listeners"] > 1, means[bound]).clip(0, 1)
    first = [*by, "listeners"]
    return pd.concat([table[first], means[_MEASURES], table.drop(columns=first)], axis=1)


def detection_by_listener(
    answers: pd.DataFrame, by: Sequence[str] = (), *, yes_from: float = 1
) -> pd.DataFrame:
    return detection_table(answers, [*by, PARTICIPANT], yes_from=yes_from)
