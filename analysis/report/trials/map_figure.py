"""Importance maps drawn on the spectrogram."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import importance
from analysis.importance import Floats, ImportanceMap
from analysis.report import style
from analysis.tables import as_numbers
from auditory.erb import erb_number
from auditory.sound import Sound

_RANGE_DB = 60
_WINDOW_S = 0.032
_TICKS_HZ = (100, 300, 1000, 3000, 8000)


@dataclass(frozen=True, eq=False)
class Mapped:
    """One utterance, as one part's listeners heard it."""

    source: str
    trials: pd.DataFrame
    maps: dict[str, ImportanceMap]


def map_figure(mapped: list[Mapped], speech: Sound | None) -> Figure:
    """Kinds of listener stand side by side, with a row for each outcome."""
    outcomes = list(dict.fromkeys(outcome for one in mapped for outcome in one.maps))
    columns = len(mapped) if len(mapped) > 1 else 2
    size_in = (min(4.4, 9.2 / columns), 1.9)
    figure, axes = style.panels(len(outcomes) * len(mapped), columns=columns, size_in=size_in, sharey=True)
    for index, one in enumerate(mapped):
        first = next(iter(one.maps.values()))
        level = (
            _spectrogram(speech, first, as_numbers(one.trials["speech_onset_s"]).median()) if speech else None
        )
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
        colours = colormaps[style.DIVERGING](0.5 + found.r.clip(-0.4, 0.4))[..., :3]
    else:
        lightness = 0.5 + 0.5 * np.exp(-found.p_corrected / importance.ALPHA)  # as on the poster
        colours = colormaps["Blues"](level)[..., :3] * np.kron(lightness, np.ones((2, 2)))[..., None]
    panel.imshow(colours, origin="lower", extent=extent, aspect="auto", interpolation="none")
    for side, line in ((found.r > 0, "solid"), (found.r < 0, "dashed")):
        if (region := found.significant & side).any():
            colour = style.INK if level is None else style.COLOURS[1]
            erbs = erb_number(found.frequencies_hz)
            panel.contour(found.times_s, erbs, region, [0.5], colors=colour, linewidths=1.2, linestyles=line)
    panel.locator_params(axis="x", nbins=5)
    ticks_hz = [hz for hz in _TICKS_HZ if erb_number(hz) <= extent[3] + importance.STEP_ERB]
    panel.set_yticks(np.minimum(erb_number(ticks_hz), extent[3]), [f"{hz / 1000:g}" for hz in ticks_hz])
