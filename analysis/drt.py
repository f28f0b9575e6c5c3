"""Scores of the Diagnostic Rhyme Test (Voiers), as Messing tabulates them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.summaries import PARTICIPANT, accuracy_by_listener, grouped, mean_accuracy


def corrected_score(right: ArrayLike, wrong: ArrayLike) -> np.ndarray:
    """100 (right − wrong)/(right + wrong): 0 is guessing, and 100 is perfect."""
    right, wrong = np.asarray(right, dtype=float), np.asarray(wrong, dtype=float)
    return 100 * (right - wrong) / np.where(right + wrong > 0, right + wrong, np.nan)


def scores_by_listener(trials: pd.DataFrame, by: Sequence[str] = ("feature",)) -> pd.DataFrame:
    """Each participant's `error_percent` and corrected `score` in each cell that has an answer.

    A cell that spans several features is the mean of those features, however many trials each had.
    """
    if "feature" in by or "feature" not in trials:
        table = accuracy_by_listener(trials, by)
    else:
        features = grouped(accuracy_by_listener(trials, [*by, "feature"]), [*by, PARTICIPANT])
        table = features.agg({"trials": "sum", "right": "sum", "accuracy": "mean"}).reset_index()
    accuracy = table["accuracy"]
    return table.assign(error_percent=100 * (1 - accuracy), score=corrected_score(accuracy, 1 - accuracy))


def drt_scores(trials: pd.DataFrame, by: Sequence[str] = ("feature",)) -> pd.DataFrame:
    """Means across listeners: `error_percent`, and `score` with its 95% interval from `low` to `high`.

    `by=()` gives the total. A cell without answers has no row.
    """
    table = mean_accuracy(scores_by_listener(trials, by), by)
    scores = {
        name: corrected_score(table[source], 1 - table[source])
        for name, source in (("score", "accuracy"), ("low", "low"), ("high", "high"))
    }
    return table[[*by, "listeners", "trials"]].assign(error_percent=100 * (1 - table["accuracy"]), **scores)
