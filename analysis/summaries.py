"""Scores per listener, and their means across listeners with intervals and tests against chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.tables import as_outcome, require_columns

Z_95 = float(special.ndtri(0.975))
PARTICIPANT = "participant"


def grouped(frame: pd.DataFrame, by: Sequence[str]) -> "pd.api.typing.DataFrameGroupBy":
    """Group by any number of columns. A missing value is a group of its own, so no trial is lost."""
    return frame.groupby(list(by) or np.zeros(len(frame), dtype=int), dropna=False, observed=True)


def flat(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Turn the groups of an aggregated table back into columns."""
    return table.reset_index(drop=not by)


def wilson_interval(right: ArrayLike, n: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Wilson's 95% interval for a proportion."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    right, n = np.asarray(right, dtype=float), np.asarray(n, dtype=float)
    low, high = proportion_confint(right, n, method="wilson")
    return np.where(right == 0, 0.0, low), np.where(right == n, 1.0, high)


def across_listeners(
    scores: pd.DataFrame, value: str, by: Sequence[str] = (), *, chance: float | None = None
) -> pd.DataFrame:
    """The mean of one score per listener, with its t interval: `listeners`, `value`, `sd`, `low`, `high`.

    With `chance`, also a two-sided one-sample test: `t`, `df` and `p`. These are missing for one
    listener, and where all listeners have the same score.
    """
    table = grouped(scores, by)[value].agg(listeners="count", mean="mean", sd="std")
    df = (table["listeners"] - 1).where(table["listeners"] > 1)
    se = table["sd"].where(table["sd"] > 1e-12) / np.sqrt(table["listeners"])
    half = special.stdtrit(df, 0.975) * se
    table = table.assign(low=table["mean"] - half, high=table["mean"] + half)
    if chance is not None:
        t = (table["mean"] - chance) / se
        table = table.assign(t=t, df=df.where(t.notna()), p=2 * special.stdtr(df, -t.abs()))
    return flat(table.rename(columns={"mean": value}), by)


def accuracy_by_listener(
    trials: pd.DataFrame, by: Sequence[str] = (), *, outcome: str = "correct"
) -> pd.DataFrame:
    """`trials`, `right` and `accuracy` for each participant in each cell. Unanswered trials don't count."""
    keys = [*by, PARTICIPANT]
    require_columns(trials, [*keys, outcome])
    answered = trials[keys].assign(right=as_outcome(trials[outcome])).dropna(subset="right")
    table = grouped(answered, keys)["right"].agg(trials="size", right="sum").reset_index()
    return table.assign(right=table["right"].astype(int), accuracy=table["right"] / table["trials"])


def mean_accuracy(
    scores: pd.DataFrame, by: Sequence[str] = (), *, chance: float | None = None
) -> pd.DataFrame:
    """Average the rows of `accuracy_by_listener`, each listener counting once.

    The 95% interval is the t interval across listeners, widened where need be to Wilson's for that
    many trials. So it stays honest for one listener, and for a cell where everyone is at 100%.
    """
    table = across_listeners(scores, "accuracy", by, chance=chance)
    n = grouped(scores, by)["trials"].sum().to_numpy()
    low, high = wilson_interval(table["accuracy"] * n, n)
    table.insert(len(by) + 1, "trials", n)
    return table.assign(
        low=np.fmin(table["low"], low).clip(0, 1), high=np.fmax(table["high"], high).clip(0, 1)
    )


def confusions(trials: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Each wrong response to each `expected` one, commonest first: `count` in `played`, and their `share`."""
    keys = [*by, "expected"]
    require_columns(trials, [*keys, "response", "correct"])
    correct = as_outcome(trials["correct"]).dropna()
    answered = trials.loc[correct.index, [*keys, "response"]]
    played = grouped(answered, keys).size().rename("played").reset_index()
    table = grouped(answered[correct == 0], [*keys, "response"]).size().rename("count").reset_index()
    table = table.merge(played, on=keys)
    table["share"] = table["count"] / table["played"]
    return table.sort_values(["count", "share"], ascending=False, kind="stable", ignore_index=True)
