"""Hits, false alarms and ROC areas, for tasks that ask whether a probe was heard before."""

import pandas as pd
from matplotlib.figure import Figure

from analysis import detection
from analysis.report import style
from analysis.report.page import Page
from analysis.report.trials.accuracy import (
    add_listeners,
    add_overall,
    against_chance,
    by_phrase,
    interval,
    without_empty,
)
from analysis.report.trials.dots import dot_figure, dots_caption
from analysis.report.trials.labels import cell_text, in_order
from analysis.report.trials.parts import Part, survived
from analysis.summaries import accuracy_by_listener, grouped, mean_accuracy

_MAX_SENTENCES = 12


def add_yes_no(page: Page, part: Part) -> None:
    add_overall(page, part)
    answers = detection.trial_answers(part.trials).dropna(subset=["signal", "score"])
    factors = sorted((name for name in part.factors if name != "probe"), key=lambda name: name != "repeats")
    with survived(page, "The figure of hits and false alarms"):
        _add_rates(page, part, answers, factors)

    by = factors[::-1]
    listeners = detection.detection_by_listener(answers, by, yes_from=detection.RATED_YES_FROM)
    if listeners["auc"].isna().all():
        page.text("No listener has yet answered both with and without the target, so there is no ROC area.")
        return
    means = in_order(detection.mean_detection(listeners, by), by)
    if len(means) <= _MAX_SENTENCES:
        page.bullets(_sentence(row, by) for _, row in means.iterrows())
    with survived(page, "The figure of ROC areas"):
        figure = dot_figure(
            means, listeners, "auc", by, label="Area under the ROC curve", limits=(0, 1), chance=0.5
        )
        caption = f"ROC area{by_phrase(by)}. {dots_caption(part.n_listeners)} The dashed line is chance."
        page.figure(figure, name=part.name("roc areas"), caption=caption)
    if answers["score"].nunique() > 2:
        caption = "ROC curves from the confidence ratings. Trials are pooled over listeners."
        page.figure(_curves(answers, by), name=part.name("roc curves"), caption=caption)
    tested = ", tested against 0.5 across listeners, uncorrected" if part.n_listeners > 1 else ""
    page.table(
        without_empty(means),
        name=part.name("detection"),
        caption=f"Signal detection{by_phrase(by)}. The ROC area (auc) has a 95% interval{tested}. "
        + detection.CORRECTION,
        formats={"hit_rate": ".1%", "false_alarm_rate": ".1%"},
    )
    add_listeners(page, part, listeners, by, "detection")


def _sentence(row: pd.Series, by: list[str]) -> str:
    start = f"With {cell_text(by, row[by].tolist())}, the" if by else "The"
    return f"{start} ROC area was {row['auc']:.2f}{interval(row, '.2f')}{against_chance(row, '0.5')}."


def _add_rates(page: Page, part: Part, answers: pd.DataFrame, factors: list[str]) -> None:
    said_yes = answers.assign(
        correct=answers["score"] >= detection.RATED_YES_FROM,
        answer=answers["signal"].map({1: "hits", 0: "false alarms"}),
    )
    layout = [*factors[:1], "answer", *factors[1:]]
    listeners = accuracy_by_listener(said_yes, layout)
    means = mean_accuracy(listeners, layout)
    figure = dot_figure(
        means,
        listeners,
        "accuracy",
        layout,
        label="“Yes” answers (%)",
        scale=100,
        limits=(0, 100),
        chance=0.5,
    )
    caption = f"Hit and false-alarm rates{by_phrase(factors)}. {dots_caption(part.n_listeners)}"
    page.figure(figure, name=part.name("hits and false alarms"), caption=caption)


def _curves(answers: pd.DataFrame, by: list[str]) -> Figure:
    figure, [panel] = style.panels(size_in=(5.6, 3.4))
    panel.plot([0, 1], [0, 1], color=style.GREY, ls="--", lw=0.8)
    for index, (cell, rows) in enumerate(grouped(answers, by)):
        if rows["signal"].nunique() == 2:
            curve = detection.roc_curve(rows["signal"], rows["score"])
            name = style.plain(cell_text(by, cell) if by else "all trials")
            panel.plot(curve["false_alarm_rate"], curve["hit_rate"], ms=4, label=name, **style.series(index))
    panel.set_aspect("equal")
    style.label_axes([panel], "False-alarm rate", "Hit rate")
    figure.legend(loc="outside right center", frameon=False, fontsize=style.FONT_PT)
    return figure
