"""Bubble noise: accuracy by sentence and word, and importance maps drawn on the spectrogram."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import importance
from analysis.importance import Correction, Floats, ImportanceMap
from analysis.report import style
from analysis.report.page import Page
from analysis.report.trials.accuracy import add_accuracy, add_confusions, add_outcomes, add_overall
from analysis.report.trials.parts import Part, survived, who
from analysis.report.words import counted
from analysis.tables import as_numbers
from auditory.corpus import Corpus, bundled
from auditory.erb import erb_number
from auditory.errors import EarbenchError
from auditory.sound import Sound

FindCorpus = Callable[[str], Corpus | None]
_BUNDLED = "bubbles"
_RANGE_DB = 60
_WINDOW_S = 0.032
_TICKS_HZ = (100, 300, 1000, 3000, 8000)


def add_sentences(page: Page, part: Part) -> None:
    add_overall(page, part)
    add_accuracy(page, part, part.factors or ["expected"] * part.varies("expected"))
    outcomes = importance.word_outcomes(part.trials)
    if outcomes.shape[1] > 1:
        add_outcomes(page, part, outcomes, "words", "The share of sentences and of each word heard rightly")
    add_confusions(page, part)


@dataclass(frozen=True, eq=False)
class _Mapped:
    """One utterance, as one part's listeners heard it."""

    source: str
    trials: pd.DataFrame
    maps: dict[str, ImportanceMap]


def utterances(parts: list[Part]) -> dict[tuple[str, str], list[tuple[Part, pd.DataFrame]]]:
    """The trials of each (material, item), from every part that has bubble centres."""
    found: dict[tuple[str, str], list[tuple[Part, pd.DataFrame]]] = {}
    for part in parts:
        if "bubble_centres" in part.trials:
            trials = part.trials.dropna(subset="bubble_centres")
            item = trials["item"].astype("str").fillna(trials["expected"].astype("str"))
            for key, rows in trials.groupby([trials["material"].astype("str").fillna(_BUNDLED), item]):
                found.setdefault(key, []).append((part, rows))
    return found


def map_steps(
    page: Page,
    parts: list[Part],
    *,
    find_corpus: FindCorpus | None,
    rng: np.random.Generator,
    permutations: int,
    correction: Correction,
) -> Iterator[None]:
    """Add the section, yielding after each of `utterances` so that the caller can show progress."""
    heard = utterances(parts)
    if not heard:
        return
    page.section("Importance maps")
    page.text(_explanation(permutations, correction))
    words = {part: importance.word_outcomes(part.trials) for sources in heard.values() for part, _ in sources}
    alike = len({part.listener for part in words}) < len(words)
    rows = []
    for (material, item), sources in heard.items():
        with survived(page, f"The map of {item}"):
            mapped = []
            for part, trials in sources:
                maps = importance.importance_maps(
                    trials,
                    rng,
                    outcomes=words[part].loc[trials.index],
                    permutations=permutations,
                    correction=correction,
                )
                source = (
                    f"{part.study} {part.block}, {who(part.listener)}".strip()
                    if alike
                    else who(part.listener)
                )
                mapped += [_Mapped(source, trials, maps)] * bool(maps)
                rows += [_row(item, source, *pair) for pair in maps.items()]
            if mapped:
                _add_figure(page, item, mapped, _speech(material, item, mapped[0].trials, find_corpus))
        yield
    _add_table(page, rows, n_possible=sum(map(len, heard.values())))


def _explanation(permutations: int, correction: Correction) -> str:
    corrected = (
        f"against the largest |r| of each of {permutations:,} shuffles of the answers within listeners, so that "
        "a map of pure chance shows anything at all 5% of the time"
        if correction == "max"
        else "at a false discovery rate of 5%"
    )
    return (
        "These maps show where a bubble in the noise went with a right answer (Mandel). Audibility in each cell of "
        "time and frequency was correlated with the answers, after removing each listener's mean and the number of "
        f"bubbles. Within each map, significance is corrected {corrected}. Any conditions of a block are pooled."
    )


def _speech(material: str, item: str, trials: pd.DataFrame, find_corpus: FindCorpus | None) -> Sound | None:
    corpus = None
    with suppress(EarbenchError):  # the table came from another machine
        corpus = find_corpus(material) if find_corpus else None
    if corpus is None and material == _BUNDLED:
        corpus = bundled(_BUNDLED)
    utterance = (corpus or {}).get(item)
    # Without its onset, the speech could be drawn out of step with the bubbles.
    placed = "speech_onset_s" in trials and trials["speech_onset_s"].notna().any()
    return utterance.sound if utterance and placed else None


def _row(item: str, source: str, outcome: str, found: ImportanceMap) -> dict[str, object]:
    time_s, frequency_hz, r = found.peak
    return {
        "item": item,
        "listeners": source,
        "outcome": outcome,
        "mixtures": found.mixtures,
        "accuracy": found.accuracy,
        "significant_area": found.significant.mean(),
        "peak_s": time_s,
        "peak_hz": round(frequency_hz),
        "peak_r": r,
        "p_corrected": found.p_corrected.min(),
        "predicted_auc": found.predicted_auc,
        "predicted_accuracy": found.predicted_balanced_accuracy,
    }


def _add_table(page: Page, rows: list[dict[str, object]], n_possible: int) -> None:
    table = pd.DataFrame(rows)
    if len({(row["item"], row["listeners"]) for row in rows}) < n_possible:
        page.text(
            f"{'Some utterances have no map' if rows else 'There are no maps'} yet. A map needs at least "
            f"{importance.MIN_EACH} right and {importance.MIN_EACH} wrong answers, and a few hundred to show much."
        )
    if not rows:
        return
    for source, own in table[table["outcome"] == "sentence"].groupby("listeners", sort=False):
        page.text(
            f"For whole utterances ({source}), {(own['significant_area'] > 0).sum()} of {counted(len(own), 'map')} "
            f"had a significant region. Held-out answers were predicted with a mean balanced accuracy of "
            f"{own['predicted_accuracy'].mean():.1%}, where chance is 50%."
        )
    caption = (
        "Each map's significant share of the plane, and its strongest cell. Prediction is from "
        f"{importance.N_COMPONENTS} principal components and a linear discriminant, cross-validated in "
        f"{importance.N_FOLDS} folds; its accuracy is balanced between right and wrong answers."
    )
    percents = dict.fromkeys(["accuracy", "significant_area", "predicted_accuracy"], ".1%")
    page.table(table, name="importance maps", caption=caption, formats=percents, max_rows=100)


def _add_figure(page: Page, item: str, mapped: list[_Mapped], speech: Sound | None) -> None:
    said = mapped[0].trials["expected"].dropna().iloc[:1].tolist() or [item]
    ground = (
        "on its spectrogram. Significant regions are bright and outlined"
        if speech
        else "as r from −0.4 (blue) to 0.4 (red), since the recording is not at hand. Significant regions are outlined"
    )
    caption = (
        f"Importance for “{said[0]}”, {ground}: solid where hearing them helped, dashed where it misled."
    )
    page.figure(_figure(mapped, speech), name=f"importance {item}", caption=caption)
    for one in mapped:
        first = next(iter(one.maps.values()))
        frequencies_hz, times_s = np.meshgrid(first.frequencies_hz, first.times_s, indexing="ij")
        cells = {"time_s": times_s.round(3), "frequency_hz": frequencies_hz.round(1)}
        for outcome, found in one.maps.items():
            cells |= {f"{outcome}_r": found.r.round(4), f"{outcome}_p_corrected": found.p_corrected.round(4)}
        table = pd.DataFrame({name: values.ravel() for name, values in cells.items()})
        page.data(table, name=f"importance {item} {one.source}")


def _figure(mapped: list[_Mapped], speech: Sound | None) -> Figure:
    """Kinds of listener stand side by side, with a row for each outcome."""
    outcomes = list(dict.fromkeys(outcome for one in mapped for outcome in one.maps))
    columns = len(mapped) if len(mapped) > 1 else 2
    size_in = (min(4.4, 9.2 / columns), 1.9)
    figure, axes = style.panels(len(outcomes) * len(mapped), columns=columns, size_in=size_in, sharey=True)
    for index, one in enumerate(mapped):
        first = next(iter(one.maps.values()))
        level = speech and _spectrogram(speech, first, as_numbers(one.trials["speech_onset_s"]).median())
        for panel, outcome in zip(axes[index :: len(mapped)], outcomes, strict=True):
            name = f"{outcome.capitalize()} ({one.source})"
            style.title(panel, textwrap.fill(name, round(13 * size_in[0])))
            if outcome in one.maps:
                _draw(panel, one.maps[outcome], level)
            else:
                panel.text(0.5, 0.5, "too few right or wrong answers", ha="center", transform=panel.transAxes)
    style.label_axes(axes, "Time (s)", "Frequency (kHz)")
    return figure


def _spectrogram(speech: Sound, grid: ImportanceMap, onset_s: float) -> Floats:
    """From 0 to 1 over `_RANGE_DB`, on a grid twice as fine as the map's."""
    times_s = np.repeat(grid.times_s, 2) + np.tile([-0.25, 0.25], len(grid.times_s)) * importance.STEP_S
    size = round(_WINDOW_S * speech.rate_hz)
    padded = np.pad(speech.samples, size)
    starts = np.round((times_s - onset_s) * speech.rate_hz).astype(int) + size // 2
    windows = padded[(starts[:, None] + np.arange(size)).clip(0, len(padded) - 1)] * np.hanning(size)
    power = np.abs(np.fft.rfft(windows, 4 * size)) ** 2
    # Summed over bands of equal ERB width, which also lifts the weak high frequencies into view.
    n_bands = 2 * len(grid.frequencies_hz)
    band = erb_number(np.fft.rfftfreq(4 * size, 1 / speech.rate_hz)) / (importance.STEP_ERB / 2) - 0.5
    level_db = 10 * np.log10(np.exp(-np.square(band - np.arange(n_bands)[:, None]) / 2) @ power.T + 1e-20)
    return (1 + (level_db - level_db.max()) / _RANGE_DB).clip(0, 1)


def _draw(panel: Axes, found: ImportanceMap, level: Floats | None) -> None:
    n_rows, n_columns = found.r.shape
    extent = (0, n_columns * importance.STEP_S, 0, n_rows * importance.STEP_ERB)
    if level is None:
        colours = colormaps[style.DIVERGING](0.5 + found.r / 0.8)[..., :3]
    else:
        lightness = 0.5 + 0.5 * np.exp(-found.p_corrected / importance.ALPHA)  # as on the poster
        colours = colormaps["YlGnBu"](level)[..., :3] * np.kron(lightness, np.ones((2, 2)))[..., None]
    panel.imshow(colours, origin="lower", extent=extent, aspect="auto", interpolation="none")
    for side, line in ((found.r > 0, "solid"), (found.r < 0, "dashed")):
        if (region := found.significant & side).any():
            colour = style.INK if level is None else style.COLOURS[1]
            erbs = erb_number(found.frequencies_hz)
            panel.contour(found.times_s, erbs, region, [0.5], colors=colour, linewidths=1.2, linestyles=line)
    ticks_hz = [hz for hz in _TICKS_HZ if erb_number(hz) <= extent[3] + importance.STEP_ERB]
    panel.set_yticks(np.minimum(erb_number(ticks_hz), extent[3]), [f"{hz / 1000:g}" for hz in ticks_hz])
