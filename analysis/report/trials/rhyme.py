"""The Diagnostic Rhyme Test: errors and scores by condition, feature, attribute and quadrant."""

from collections.abc import Sequence

import pandas as pd

from analysis.drt import drt_scores, scores_by_listener
from analysis.report.page import Page
from analysis.report.trials.accuracy import add_confusions, add_listeners, add_overall, by_phrase, interval
from analysis.report.trials.dots import dot_figure, dots_caption
from analysis.report.trials.labels import in_order
from analysis.report.trials.parts import Part, survived
from analysis.report.words import number
from analysis.summaries import PARTICIPANT

_OF_WORDS = ("feature", "attribute", "quadrant")
_FORMATS = dict.fromkeys(["error_percent", "score", "low", "high"], ".1f")


def add_rhyme_test(page: Page, part: Part) -> None:
    add_overall(page, part)
    conditions = sorted(set(part.factors) - set(_OF_WORDS), key=lambda name: (name != "snr_db", name))
    feature, attribute, quadrant = ([name] * part.varies(name) for name in _OF_WORDS)
    # Text is slow to group by, and these tables group by it a dozen times.
    trials = part.trials[part.trials.columns.intersection([PARTICIPANT, *conditions, *_OF_WORDS, "correct"])]
    trials = trials.astype(dict.fromkeys(trials.select_dtypes("str"), "category"))
    total = drt_scores(trials, ()).iloc[0]
    page.text(
        f"The DRT score, corrected for chance and averaged over features, was {number(total['score'], '.1f')}"
        f"{interval(total, '.1f')}, which is {total['error_percent']:.1f}% errors.",
        _hardest(trials) if feature else "",
    )
    for by in filter(None, (conditions, feature + attribute)):
        _add_errors(page, part, trials, by)
    for by in filter(None, (conditions, feature)):
        _add_scores(page, part, trials, by)
    finer = [feature + attribute, quadrant, feature + quadrant, conditions + feature + attribute]
    finer = [list(by) for by in dict.fromkeys(map(tuple, finer)) if list(by) not in ([], conditions, feature)]
    if finer:
        with page.folded("Scores by attribute, vowel quadrant and condition"):
            if conditions and feature and attribute:
                _add_errors(page, part, trials, feature + attribute + conditions)
            for by in finer:
                _add_scores(page, part, trials, by)
    finest = conditions + feature + attribute
    add_listeners(page, part, scores_by_listener(trials, finest), finest, "scores")
    add_confusions(page, part, feature)


def _hardest(trials: pd.DataFrame) -> str:
    errors = drt_scores(trials).set_index("feature")["error_percent"]
    if errors.max() == errors.min():
        return ""
    return (
        f"Errors were most common for {errors.idxmax()} ({errors.max():.1f}%), "
        f"and least for {errors.idxmin()} ({errors.min():.1f}%)."
    )


def _add_errors(page: Page, part: Part, trials: pd.DataFrame, by: Sequence[str]) -> None:
    means = drt_scores(trials, by)
    means = means.assign(low=50 - means["high"] / 2, high=50 - means["low"] / 2)
    with survived(page, "The figure"):
        figure = dot_figure(means, scores_by_listener(trials, by), "error_percent", by, label="Errors (%)")
        figure.axes[0].set_ylim(bottom=-0.03 * figure.axes[0].get_ylim()[1])
        caption = f"Percent error{by_phrase(by)}. {dots_caption(part.n_listeners)} Guessing gives 50%."
        page.figure(figure, name=part.name(f"errors by {' '.join(by)}"), caption=caption)


def _add_scores(page: Page, part: Part, trials: pd.DataFrame, by: Sequence[str]) -> None:
    page.table(
        in_order(drt_scores(trials, by), by),
        name=part.name(f"scores by {' '.join(by)}"),
        caption=f"Errors and DRT scores{by_phrase(by)}, with 95% intervals for the score.",
        formats=_FORMATS,
    )
