"""The thesis's plots: errors by condition, the two measures by feature, and the model's view of a word."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.mimic.measures import CRITICAL_CHI_SQUARED
from analysis.report import style
from analysis.report.words import number
from auditory.cochlea.model import Rates
from auditory.erb import erb_number

Display = Mapping[tuple[float, float], Rates]
DrawBars = Callable[[Axes, pd.DataFrame], None]

_UNITS = {"noise_db_spl": "{} dB SPL", "snr_db": "{} dB SNR"}
_AXES = {"noise_db_spl": "Noise (dB SPL)", "snr_db": "SNR (dB)"}
_SIGNS = {"present": "+", "absent": "−"}
_TICKS_HZ = (300, 1000, 2000, 5000)


def condition_name(factors: Sequence[str], levels: Sequence[object]) -> str:
    return ", ".join(
        _UNITS.get(name, "{}").format(number(level, "g") if isinstance(level, float | int) else level)
        for name, level in zip(factors, levels, strict=True)
    )


def errors_figure(conditions: pd.DataFrame, factors: Sequence[str], people: str) -> Figure:
    """The factor with most levels runs along each panel, and the others make the panels."""
    along = max(factors, key=lambda name: conditions[name].nunique())
    others = [name for name in factors if name != along]
    groups = list(conditions.groupby(others, dropna=False))
    figure, axes = style.panels(len(groups), sharey=True)
    for panel, (levels, rows) in zip(axes, groups, strict=True):
        x = rows[along] if pd.api.types.is_numeric_dtype(rows[along]) else rows[along].map(style.plain)
        for index, (column, label) in enumerate({"people_error": people, "model_error": "model"}.items()):
            panel.plot(x, 100 * rows[column], label=style.plain(label), clip_on=False, **style.series(index))
        if len(rows) <= 6:
            panel.set_xticks(list(x))
        style.title(panel, condition_name(others, levels))
    axes[0].set_ylim(bottom=0)
    style.label_axes(axes, _AXES.get(along, along), "Errors (%)")
    style.legend(figure)
    return figure


def bars_figure(
    cells: pd.DataFrame, factors: Sequence[str], labels: Sequence[str], draw: DrawBars, y_label: str
) -> Figure:
    """A bar for each label, in a panel for each condition, or in one panel without `factors`."""
    names = cells[list(labels)].map(lambda label: _SIGNS.get(label, str(label))).agg(" ".join, axis=1)
    places, ticks = pd.factorize(names, sort=True)
    cells = cells.assign(place=places)
    groups = list(cells.groupby(list(factors), dropna=False)) if factors else [((), cells)]
    figure, axes = style.panels(len(groups), size_in=(3, 2.2) if factors else (6, 3.4), sharey=True)
    for index, (panel, (levels, rows)) in enumerate(zip(axes, groups, strict=True)):
        draw(panel, rows)
        panel.axhline(0, color=style.INK, linewidth=0.6)
        lowest = index + 3 >= len(axes)
        panel.set_xticks(range(len(ticks)), [style.plain(tick) * lowest for tick in ticks], rotation=90)
        style.title(panel, condition_name(factors, levels))
    style.label_axes(axes, "", y_label)
    return figure


def draw_differences(panel: Axes, cells: pd.DataFrame) -> None:
    _bars(panel, cells["place"], 100 * cells["difference"], cells["beyond_one_sd"] > 0)
    for side in (-100, 100):
        panel.hlines(side * cells["people_sd"], cells["place"] - 0.5, cells["place"] + 0.5, style.COLOURS[1])
    errors = 100 * cells["model_sd"] / np.sqrt(cells["model_trials"])
    panel.errorbar(
        cells["place"], 100 * cells["difference"], errors, fmt="none", color=style.COLOURS[0], lw=1
    )


def draw_chi_squared(panel: Axes, cells: pd.DataFrame) -> None:
    _bars(panel, cells["place"], cells["chi_squared"], cells["chi_squared"].abs() > CRITICAL_CHI_SQUARED)
    for side in (-1, 1):
        panel.axhline(side * CRITICAL_CHI_SQUARED, color=style.COLOURS[1], linestyle="dashed", linewidth=1)


def _bars(panel: Axes, places: pd.Series, heights: pd.Series, beyond: pd.Series) -> None:
    colours = np.where(beyond, "#aaaaaa", "white").tolist()
    panel.bar(places, heights, color=colours, edgecolor=style.INK, linewidth=0.7)


def display_figure(display: Display, *, floor_db: float) -> Figure:
    """All nine panels share one colour scale, so that a change with level shows."""
    figure, axes = style.panels(len(display), size_in=(2.8, 1.9), sharex=True, sharey=True)
    top_db = max(floor_db + 1, *(float(rates.level_db.max()) for rates in display.values()))
    for panel, (levels, rates) in zip(axes, display.items(), strict=True):
        extent = (rates.times_s[0], rates.times_s[-1], *erb_number(rates.frequencies_hz[[0, -1]]))
        image = panel.imshow(
            rates.level_db.T,
            style.SEQUENTIAL,
            vmin=floor_db,
            vmax=top_db,
            origin="lower",
            extent=extent,
            aspect="auto",
            interpolation="none",
        )
        panel.set_yticks(erb_number(_TICKS_HZ), [f"{hz / 1000:g}" for hz in _TICKS_HZ])
        style.title(panel, condition_name(list(_UNITS), levels))
    style.label_axes(axes, "Time (s)", "Frequency (kHz)")
    figure.colorbar(image, ax=axes, label="Rate (dB)", shrink=0.6)
    return figure


def gains_figure(display: Display) -> Figure:
    figure, (panel,) = style.panels(size_in=(5, 2.7))
    for index, level in enumerate(sorted({noise_db_spl for noise_db_spl, _ in display})):
        own = [rates for (noise_db_spl, _), rates in display.items() if noise_db_spl == level]
        gain_db = np.mean([rates.gain_db for rates in own], axis=0)
        label = condition_name(["noise_db_spl"], [level])
        panel.plot(
            erb_number(own[0].frequencies_hz), gain_db, label=label, markevery=8, **style.series(index)
        )
    panel.set_xticks(erb_number(_TICKS_HZ), [f"{hz / 1000:g}" for hz in _TICKS_HZ])
    style.label_axes([panel], "Frequency (kHz)", "Gain at the tip (dB)")
    style.legend(figure)
    return figure
