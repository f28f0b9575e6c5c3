"""The figures of a rehearsal's report."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from analysis.power.results import BlockResult, Tracking
from analysis.power.wording import ENOUGH_POWER, term_label
from analysis.report import style
from analysis.report.trials.labels import axis_label

MAX_TERMS = 32
_MAX_DOTS = 800


def power_figure(block: BlockResult, alpha: float) -> Figure:
    """A panel for each term. Listeners run along x, unless only the number of trials varies."""
    labels = {"listeners": "Listeners", "trials": f"Trials per {block.per}"}
    x, hue = list(labels)[:: -1 if len(block.listeners) == 1 < len(block.lengths) else 1]
    terms = list(block.power.groupby("term", sort=False))[:MAX_TERMS]
    size_in = (2.2, 1.9) if len(terms) > 3 else (2.9, 2.5)
    figure, axes = style.panels(len(terms), columns=4, size_in=size_in, sharey=True)
    ticks = block.power[x].unique()
    span = np.ptp(ticks) or 1
    for panel, (term, rows) in zip(axes, terms, strict=True):
        lines, is_real = list(rows.groupby(hue)), rows["real_effect"].iloc[0]
        for index, (level, own) in enumerate(lines):
            at = own[x] + 0.035 * span * (index - (len(lines) - 1) / 2)
            look = style.series(index)
            panel.vlines(at, 100 * own["low"], 100 * own["high"], look["color"], lw=1)
            panel.plot(at, 100 * own["power"], lw=1.2, ms=4.5, label=str(level), **look)
        reference = ENOUGH_POWER if is_real else alpha
        panel.axhline(100 * reference, color=style.GREY, ls="--" if is_real else ":", lw=0.9, zorder=1)
        name = term_label(str(term)) + " (no effect)" * (not is_real)
        style.title(panel, textwrap.fill(name, round(11 * size_in[0])))
        panel.set_xticks(ticks[:: 1 + len(ticks) // 7])
        panel.set_xlim(ticks.min() - 0.12 * span, ticks.max() + 0.12 * span)
    axes[0].set_ylim(-4, 104)
    style.label_axes(axes, labels[x], "Power (%)")
    style.legend(figure, labels[hue])
    return figure


def threshold_figure(tracking: Tracking) -> Figure:
    """Thresholds against true ones, with a panel for each length of staircase."""
    lengths = list(tracking.tracks.groupby("length"))
    figure, axes = style.panels(len(lengths), size_in=(2.9, 2.9), sharex=True, sharey=True)
    for panel, (length, tracks) in zip(axes, lengths, strict=True):
        shown = tracks.dropna(subset="error").head(_MAX_DOTS)
        panel.plot(shown["true"], shown["threshold"], "o", ms=2.5, mew=0, alpha=0.4)
        style.title(panel, f"About {length} trials")
    if tracking.multiply:
        axes[0].set(xscale="log", yscale="log")
    ends = [*axes[0].get_xlim(), *axes[0].get_ylim()]
    limits = min(ends), max(ends)
    axes[0].set(xlim=limits, ylim=limits)
    for panel in axes:
        panel.plot(limits, limits, color=style.GREY, ls="--", lw=0.9)
    for axis in (axes[0].xaxis, axes[0].yaxis) if tracking.multiply else ():
        axis.set_ticks([float(f"{tick:.2g}") for tick in np.geomspace(*limits, 7)[1:-1]])
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    setting = axis_label(tracking.setting)
    style.label_axes(axes, f"True threshold: {setting}", "The staircase's threshold")
    return figure
