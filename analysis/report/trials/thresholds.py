"""Staircase tracks, psychometric functions and the thresholds that they give."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from analysis.psychometric import Psychometric, fit_psychometric
from analysis.report import style
from analysis.report.page import Page
from analysis.report.trials.accuracy import by_phrase, interval, without_empty
from analysis.report.trials.dots import MAX_PANELS, dot_figure
from analysis.report.trials.labels import axis_label, cell_text, in_order, levels_of
from analysis.report.trials.parts import Part
from analysis.report.words import counted, heading, listed, name_and_unit, number
from analysis.summaries import PARTICIPANT, across_listeners, grouped
from analysis.tables import as_numbers

#: A numeric factor with this many levels gets a psychometric function.
MIN_LEVELS = 4
_MAX_SENTENCES = 8


def add_tracks(page: Page, part: Part) -> None:
    tracked = part.usable.dropna(subset=["track", "track_value"])
    if tracked.empty:
        return
    page.subsection("Staircases")
    tracked = tracked.assign(track_value=as_numbers(tracked["track_value"]))
    if "trial" in tracked:
        tracked = tracked.sort_values("trial", kind="stable")
    for setting, rows in tracked.groupby(tracked["track_setting"].astype("str").fillna("tracked_value")):
        _add_setting(page, part, rows, setting)


def _add_setting(page: Page, part: Part, rows: pd.DataFrame, setting: str) -> None:
    # Rates and the like move by ratios. Decibels never do.
    by_ratios = name_and_unit(setting)[1] in ("per s", "Hz", "s") and rows["track_value"].min() > 0
    runs = grouped(rows, [PARTICIPANT, "track"])
    between = [name for name in part.factors if runs[name].nunique().max() <= 1]
    between = [name for name in between if (rows.groupby("track")[name].nunique() > 1).any()]
    by = ["track", *between]
    table = in_order(
        _describe(rows, between, guess=part.chance or 0.0, by_ratios=by_ratios), [PARTICIPANT, *by]
    )

    found = table.dropna(subset="threshold")
    reasons = table.loc[table["threshold"].isna(), "outcome"].value_counts()
    page.text(
        f"{len(found):,} of {counted(len(table), 'staircase')} gave a threshold.",
        (
            f"The rest gave none: {listed(f'{why} ({n})' for why, n in reasons.items())}."
            if len(reasons)
            else ""
        ),
        (
            "The means leave those out, which biases them if they were the hardest or the easiest."
            if len(reasons) and len(found)
            else ""
        ),
    )
    if rows["track"].nunique() <= MAX_PANELS:
        marks = " Filled marks are right answers, and open ones wrong." if _shows_answers(rows) else ""
        caption = f"Staircase tracks. Each line is a listener; a dashed line is the mean threshold.{marks}"
        figure = _track_figure(rows.dropna(subset="correct"), found, setting, by_ratios)
        page.figure(figure, name=part.name(f"tracks {setting}"), caption=caption)
    if len(found) and part.n_listeners > 1:
        _add_means(page, part, found, by, setting)
    caption = (
        f"Each staircase of {heading(setting)}. “Threshold” is the staircase's own. “Fitted” is where a "
        "psychometric function through all its trials meets the target accuracy, with a 95% credible interval."
    )
    with page.folded("Each staircase's threshold") if part.n_listeners > 1 else nullcontext():
        page.table(without_empty(table), name=part.name(f"thresholds by listener {setting}"), caption=caption)


def _describe(rows: pd.DataFrame, between: list[str], *, guess: float, by_ratios: bool) -> pd.DataFrame:
    """A row for each staircase, with its own threshold and a fitted one."""
    stored = {name: as_numbers(rows[name]) for name in ("track_threshold", "track_target")}
    runs = grouped(rows.assign(**stored), [PARTICIPANT, "track"])
    ends = runs[[*between, *stored, "track_outcome"]].last()
    levels = rows["track_value"].to_numpy()
    levels, correct = np.log(levels) if by_ratios else levels, rows["correct"].to_numpy()
    places, ends = map(runs.indices.get, ends.index), ends.reset_index()
    fits = pd.DataFrame(
        vars(
            fit_psychometric(levels[own], correct[own], guess=guess, target=aim if guess < aim < 1 else None)
        )
        for own, aim in zip(places, ends["track_target"], strict=True)
    )
    fitted = fits[["threshold", "low", "high"]].rename(columns={"threshold": "fitted"})
    return ends[[PARTICIPANT, "track", *between]].assign(
        trials=fits["trials"],
        threshold=ends["track_threshold"],
        outcome=ends["track_outcome"].astype("str").fillna("no end is recorded"),
        target=fits["target"],
        **(np.exp(fitted) if by_ratios else fitted),
        why_not_fitted=fits["reason"].mask(fits["reason"] == ""),
    )


def _add_means(page: Page, part: Part, each: pd.DataFrame, by: list[str], setting: str) -> None:
    means = in_order(across_listeners(each, "threshold", by), by)
    if len(means) <= _MAX_SENTENCES:
        page.bullets(
            f"The mean threshold was {number(row['threshold'], '.1f')} {name_and_unit(setting)[1]}".strip()
            + interval(row, ".1f")
            + (f" for {cell_text(by, row[by].tolist()).removeprefix('track = ')}." if by else ".")
            for _, row in means.iterrows()
        )
    caption = f"Mean thresholds{by_phrase(by)}, with 95% intervals across listeners."
    name = part.name(f"thresholds {setting}")
    figure = dot_figure(means, each, "threshold", by, label=f"Threshold: {axis_label(setting)}")
    page.figure(figure, name=name, caption=f"{caption} Small dots are listeners.")
    page.table(without_empty(means), name=name, caption=caption)


def _shows_answers(rows: pd.DataFrame) -> bool:
    return rows[PARTICIPANT].nunique() == 1 and rows["track"].value_counts().max() <= 120


def _track_figure(rows: pd.DataFrame, found: pd.DataFrame, setting: str, by_ratios: bool) -> Figure:
    tracks = levels_of(rows["track"])
    size_in = (6.0, 2.8) if len(tracks) == 1 else (3.0, 2.0)
    figure, axes = style.panels(len(tracks), size_in=size_in, sharex=True, sharey=True)
    for panel, track in zip(axes, tracks, strict=True):
        own = rows.loc[rows["track"] == track, [PARTICIPANT, "track_value", "correct"]]
        runs = [run for _, run in own.groupby(PARTICIPANT)]
        lines = [np.column_stack([np.arange(1, len(run) + 1), run["track_value"]]) for run in runs]
        opacity = max(0.12, len(runs) ** -0.5)
        many = len(rows) > 20_000
        panel.add_collection(
            LineCollection(lines, color=style.COLOURS[0], lw=1, alpha=opacity, rasterized=many)
        )
        if _shows_answers(rows):
            for right, fill in ((1, style.COLOURS[0]), (0, "white")):
                points = lines[0][(runs[0]["correct"] == right).to_numpy()]
                panel.plot(*points.T, "o", ms=3.5, mew=0.7, color=style.COLOURS[0], mfc=fill)
        if len(thresholds := found.loc[found["track"] == track, "threshold"]):
            panel.axhline(thresholds.mean(), color=style.COLOURS[1], ls="--", lw=1.3)
        style.title(panel, str(track)[:45])
    if by_ratios and rows["track_value"].max() > 4 * rows["track_value"].min():
        axes[0].set_yscale("log")
        axes[0].yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes[0].yaxis.set_major_formatter("{x:g}")
    axes[0].xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes[0].autoscale()
    style.label_axes(axes, "Trial of the staircase", axis_label(setting))
    return figure


def add_functions(page: Page, part: Part) -> None:
    """Psychometric functions over the first factor that was set to enough fixed levels."""
    numeric = [name for name in part.factors if pd.api.types.is_numeric_dtype(part.trials[name])]
    # Accuracy rises or falls steadily with a level or a rate, but not with a frequency or a count of beeps.
    graded = [name for name in numeric if name_and_unit(name)[1] in ("dB", "dB SPL", "per s", "s")]
    setting = next((name for name in graded if part.trials[name].nunique() >= MIN_LEVELS), None)
    if setting is None or part.stated("track"):
        return
    page.subsection("Psychometric functions")
    by = [name for name in part.factors if name != setting]
    keys = [*by, PARTICIPANT]
    guess = part.chance or 0.0
    fits = {
        key: fit_psychometric(run[setting], run["correct"], guess=guess)
        for key, run in grouped(part.trials, keys)
    }
    table = pd.DataFrame([dict(zip(keys, key, strict=True)) | vars(fit) for key, fit in fits.items()])
    found = table.dropna(subset="threshold")
    page.text(
        f"A logistic function of {name_and_unit(setting)[0]} was fitted to each listener{by_phrase(by)}.",
        f"Of {counted(len(table), 'fit')}, {len(found):,} gave a threshold at {(1 + guess) / 2:.1%} correct.",
    )
    if len(found):
        caption = "Psychometric functions. Each line is a listener's fit; marks are the pooled answers."
        page.figure(_function_figure(part, fits, setting, by), name=part.name("functions"), caption=caption)
        if part.n_listeners > 1:
            _add_means(page, part, found, by, setting)
    caption = f"Thresholds of {axis_label(setting)}, with 95% credible intervals. The slope is in log-odds per unit."
    shown = without_empty(
        in_order(table, keys).drop(columns=["guess", "target"]).replace({"reason": {"": None}})
    )
    with page.folded("Each listener's threshold"):
        page.table(shown, name=part.name(f"thresholds by listener {setting}"), caption=caption)


def _function_figure(part: Part, fits: dict[tuple, Psychometric], setting: str, by: list[str]) -> Figure:
    cells = list(grouped(part.trials, by))[:MAX_PANELS]
    figure, axes = style.panels(
        len(cells), size_in=(3.0, 2.5) if by else (4.5, 3.0), sharex=True, sharey=True
    )
    levels = np.linspace(part.trials[setting].min(), part.trials[setting].max(), 60)
    for panel, (cell, rows) in zip(axes, cells, strict=True):
        own = [fits[key] for key, _ in grouped(rows, [*by, PARTICIPANT])]
        curves = np.column_stack([100 * fit.predict(levels) for fit in own])
        panel.plot(levels, curves, color=style.COLOURS[0], lw=1, alpha=max(0.15, len(own) ** -0.5))
        panel.plot(100 * rows.groupby(setting)["correct"].mean(), ls="", mec="white", ms=7, **style.series(1))
        style.title(panel, cell_text(by, cell) if by else "")
    style.label_axes(axes, axis_label(setting), "Correct (%)")
    return figure
