"""Montazeri's comparison of the Hebbian and anti-Hebbian networks, with its figures and report."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.special import stdtr

from analysis.report.page import Page
from analysis.report.style import COLOURS, GREY, INK, SEQUENTIAL, label_axes, legend, panels, title
from analysis.report.words import counted, number
from auditory.networks.hebbian import EPOCHS, RULES, SOUNDS, enhancement, features, outputs, train
from auditory.sound import Samples

REPEATS = (3, 5, 8)
THESIS_SIGNS = {
    ("hebbian", "target"): 1,
    ("hebbian", "masker"): -1,
    ("anti-hebbian", "target"): -1,
    ("anti-hebbian", "masker"): 1,
}
_NAMES = {"hebbian": "Generalised Hebbian", "anti-hebbian": "Anti-Hebbian"}
_BATCH = 50
_SHOWN_EPOCHS = (0, 1, 2, 4, 8, 20, EPOCHS)


def compare(
    rng: np.random.Generator,
    *,
    runs: int = 100,
    repeats: Sequence[int] = REPEATS,
    progress: Callable[[Sequence[tuple[int, int]]], Iterable[tuple[int, int]]] = iter,
) -> pd.DataFrame:
    """One row for each run, network and changed sound. Each run has its own target and maskers."""
    frames = []
    for count, first in progress([(count, first) for count in repeats for first in range(0, runs, _BATCH)]):
        numbers = np.arange(first, min(first + _BATCH, runs)) + 1
        # A target, the maskers that it is heard with, and a new masker for the test.
        sounds = np.array([_draw(rng, count + 2) for _ in numbers])
        mixtures = features(sounds[:, :1] + sounds[:, 1:-1])
        for rule in RULES:
            weights, memory = train(rule, mixtures, rng)
            for change, samples in (("target", sounds[:, 0]), ("masker", sounds[:, -1])):
                d = enhancement(weights[-1], memory[-1], samples)
                row = {"network": rule, "change": change, "repeats": count, "run": numbers, "d": d}
                frames.append(pd.DataFrame(row))
    return pd.concat(frames, ignore_index=True)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    cells = runs.groupby(["network", "change", "repeats"])["d"].agg(d="mean", se="sem", runs="size")
    cells = cells.loc[[(*key, count) for key in THESIS_SIGNS for count in runs["repeats"].unique()]]
    signs = [THESIS_SIGNS[network, change] for network, change, _ in cells.index]
    return cells.assign(sign_as_in_thesis=np.sign(cells["d"]) == signs).reset_index()


def exposure_tests(summary: pd.DataFrame) -> pd.DataFrame:
    """Student's two-sided t tests of the Hebbian network's d for the target, between numbers of repeats."""
    rows = []
    for fewer, more in combinations(
        summary.query("network == 'hebbian' and change == 'target'").itertuples(), 2
    ):
        difference, df = more.d - fewer.d, fewer.runs + more.runs - 2
        t = difference / np.hypot(fewer.se, more.se)
        rows.append((f"{more.repeats} vs {fewer.repeats}", difference, t, df, 2 * stdtr(df, -abs(t))))
    return pd.DataFrame(rows, columns=["repeats", "difference", "t", "df", "p"])


def write_report(runs: pd.DataFrame, rng: np.random.Generator, folder: Path) -> Path:
    summary = summarise(runs)
    subtitle = f"A simulation after Montazeri, section 2.4: {counted(runs['run'].max(), 'run')} a condition."
    page = Page("Hebbian and anti-Hebbian networks", subtitle=subtitle)
    page.notice(
        "The thesis's pseudo-code cannot run as printed. Earbench's reading of it was chosen because it gives "
        "the thesis's pattern, so agreement here is no independent replication."
    )
    page.section("Response to a change")
    page.text(
        "Each network hears one target with several maskers. Then the target, or a new masker, fades.",
        "Where d is above 0, the fade moves the network's output further than its input.",
        f"The sign is the thesis's in {summary['sign_as_in_thesis'].sum()} of {len(summary)} conditions.",
    )
    page.figure(_distance_figure(summary), name="distances", caption="Mean d, with standard errors.")
    caption = f"Mean d. Every run is in {page.data(runs, name='runs')}."
    page.table(summary, name="distances", caption=caption, formats={"d": "+.3f", "se": ".3f"})
    if len(tests := exposure_tests(summary)):
        caption = "Does more exposure raise the Hebbian network's d for the target? Two-sided t tests."
        page.table(tests, name="exposure", caption=caption, formats={"difference": "+.3f"})
    page.section("Learning")
    page.figure(
        _learning_figure(rng, int(runs["repeats"].max())),
        name="learning",
        caption="The two outputs for one mixture, as training goes on. Each dot is a cell of the spectrogram, "
        "and r is the outputs' correlation before and after.",
    )
    return page.write(folder)


def _draw(rng: np.random.Generator, count: int) -> Samples:
    """Novel sounds of equal RMS."""
    sounds = np.array([SOUNDS.synthesise(SOUNDS.draw(rng), rng).ramped().samples for _ in range(count)])
    return sounds / sounds.std(axis=1, keepdims=True)


def _distance_figure(summary: pd.DataFrame) -> Figure:
    figure, axes = panels(2, sharey=True)
    for panel, rule in zip(axes, RULES, strict=True):
        groups = summary[summary["network"] == rule].groupby("repeats")
        width = 0.8 / groups.ngroups
        for index, (count, rows) in enumerate(groups):
            places = np.arange(2) - 0.4 + (index + 0.5) * width
            colour, label = COLOURS[index % len(COLOURS)], f"{count} repeats"
            panel.bar(places, rows["d"], 0.92 * width, yerr=rows["se"], color=colour, ecolor=INK, label=label)
        panel.axhline(0, color=GREY, linewidth=0.8)
        panel.set_xticks([0, 1], ["target", "masker"])
        title(panel, _NAMES[rule])
    label_axes(axes, "Sound that changes", "d")
    legend(figure)
    return figure


def _learning_figure(rng: np.random.Generator, repeats: int) -> Figure:
    sounds = _draw(rng, repeats + 1)
    mixtures = features(sounds[0] + sounds[1:])
    figure, axes = panels(2, size_in=(3.5, 3.0))
    shades = ScalarMappable(Normalize(0, len(_SHOWN_EPOCHS) - 1), SEQUENTIAL)
    for panel, rule in zip(axes, RULES, strict=True):
        shown = outputs(*train(rule, mixtures, rng), mixtures[0])[list(_SHOWN_EPOCHS)]
        for place, (first, second) in enumerate(shown):
            panel.scatter(
                first, second, s=4, color=shades.to_rgba(np.array(place)), linewidths=0, rasterized=True
            )
        before, after = (number(np.corrcoef(pair)[0, 1]) for pair in shown[[0, -1]])
        title(panel, f"{_NAMES[rule]}: r from {before} to {after}")
    label_axes(axes, "Output 1", "Output 2")
    bar = figure.colorbar(shades, ax=axes, label="Epochs of training")
    bar.set_ticks(range(len(_SHOWN_EPOCHS)), labels=list(map(str, _SHOWN_EPOCHS)))
    return figure
