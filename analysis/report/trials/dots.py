"""The report's usual figure: means with intervals, over a dot for each listener."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.report import style
from analysis.report.trials.labels import axis_label, cell_text, in_order, level_text, levels_of, places
from analysis.summaries import grouped
from auditory.errors import EarbenchError

MAX_PANELS = 24
_MAX_VECTOR_DOTS = 3000
_CHARACTERS_PER_INCH = 13


def dots_caption(n_listeners: int) -> str:
    if n_listeners == 1:
        return "Bars are 95% intervals for this one listener's trials."
    return "Small dots are listeners; large marks are their means, with 95% intervals."


def dot_figure(
    means: pd.DataFrame,
    listeners: pd.DataFrame,
    value: str,
    factors: Sequence[str],
    *,
    label: str,
    scale: float = 1,
    limits: tuple[float, float] | None = None,
    chance: float | None = None,
) -> Figure:
    """The first factor runs along x, the second gets colours, and the rest get panels.

    `means` has the columns `value`, `low` and `high`. `chance` is in their units, and `limits` in those
    of the axis, which are `scale` times theirs.
    """
    x, hue, split = factors[:1], factors[1:2], list(factors[2:])
    if hue and means[hue[0]].nunique(dropna=False) > len(style.COLOURS):
        hue, split = [], list(factors[1:])
    both = pd.concat([means.assign(is_mean=True), listeners.assign(is_mean=False)], ignore_index=True)
    x_levels, hue_levels = (levels_of(both[name[0]]) if name else ["all trials"] for name in (x, hue))
    both["series"] = places(both[hue[0]], hue_levels) if hue else 0
    joined = bool(x) and pd.api.types.is_numeric_dtype(both[x[0]]) and len(x_levels) > 2
    dodge = min(0.12 if joined else 0.3, 0.75 / len(hue_levels))
    both["at"] = (places(both[x[0]], x_levels) if x else 0) + dodge * (
        both["series"] - (len(hue_levels) - 1) / 2
    )
    cells = in_order(both, split).groupby(split or np.zeros(len(both)), dropna=False, sort=False)
    if cells.ngroups > MAX_PANELS or len(x_levels) > 100:
        raise EarbenchError(f"Its {len(means):,} conditions are too many to draw; the tables hold them all.")

    columns = 2 if cells.ngroups == 4 else min(cells.ngroups, 3)
    width_in = float(np.clip(len(x_levels) * (0.45 + 0.3 * len(hue_levels)) + 0.8, 3.0, 9.2 / columns))
    width_in = max(width_in, 3.8) if columns < 3 else width_in
    figure, axes = style.panels(cells.ngroups, columns=columns, size_in=(width_in, 2.9), sharey=True)
    jitter = np.random.default_rng(0)
    for panel, (cell, rows) in zip(axes, cells, strict=True):
        for index, own in grouped(rows, ["series"]):
            look = style.series(index[0])
            mean, dots = own[own["is_mean"]].sort_values("at"), own[~own["is_mean"]]
            if len(dots) > len(mean):
                at = dots["at"] + jitter.uniform(-0.3, 0.3, len(dots)) * dodge
                many = len(listeners) > _MAX_VECTOR_DOTS
                panel.plot(at, scale * dots[value], ls="", ms=3, mew=0, alpha=0.35, rasterized=many, **look)
            panel.vlines(
                mean["at"], scale * mean["low"], scale * mean["high"], look["color"], lw=1.6, zorder=3
            )
            name = style.plain(level_text(hue_levels[index[0]])) if hue else None
            line = "-" if joined else ""
            panel.plot(
                mean["at"], scale * mean[value], ls=line, ms=7, mec="white", zorder=4, label=name, **look
            )
        if chance is not None:
            panel.axhline(scale * chance, color=style.GREY, ls="--", lw=0.8, zorder=1)
        if split:
            style.title(panel, textwrap.fill(cell_text(split, cell), round(width_in * _CHARACTERS_PER_INCH)))
        _name_levels(panel, x_levels, width_in)
    if limits:
        # The floor rises to just under the lowest mark, so that high scores aren't squeezed at the top.
        lowest = scale * np.nanmin([both[value].min(), means["low"].min(), chance or 0])
        span = limits[1] - limits[0]
        axes[0].set_ylim(max(limits[0], lowest - 0.05 * span) - 0.03 * span, limits[1] + 0.03 * span)
    style.label_axes(axes, axis_label(x[0]) if x else "", label)
    style.legend(figure, axis_label(hue[0]) if hue else None)
    return figure


def _name_levels(panel: Axes, levels: list, width_in: float) -> None:
    names = [level_text(level) for level in levels]
    names = [style.plain(name if len(name) <= 30 else name[:29] + "…") for name in names]
    crowded = (max(map(len, names)) + 1) * len(names) > (width_in - 0.3) * (_CHARACTERS_PER_INCH + 1.5)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    panel.set_xticks(range(len(names)), names, **slant)
    panel.set_xlim(-0.55, len(names) - 0.45)
