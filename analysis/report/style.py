"""One look for every figure, safe for colour-blind readers, without pyplot or its global state.

figure, axes = panels(2, sharey=True)
axes[0].plot(x, y, label="people", **series(0))
legend(figure)
svg = to_svg(figure)
"""

import io
import math
import threading
import warnings
from collections.abc import Iterable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Okabe and Ito's palette. `series` pairs each colour with a marker, so that colour is never the only cue.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INK = "#222222"
GREY = "#777777"
#: Colour maps for amounts, and for signed values around zero.
SEQUENTIAL = "cividis"
DIVERGING = "RdBu_r"
FONT_PT = 9
_SAVING = threading.Lock()


def series(index: int) -> dict[str, Any]:
    """The colour and marker of a figure's index-th series, as keywords for `plot` or `errorbar`."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def panels(
    count: int = 1,
    *,
    columns: int = 3,
    size_in: tuple[float, float] = (3.2, 2.7),
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` styled panels, each of `size_in` (width, height), in rows of `columns`."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size_in[0] * columns + 0.5, size_in[1] * rows + 0.3), layout="constrained")
    axes: list[Axes] = []
    for index in range(count):
        first = axes[0] if axes else None
        panel = figure.add_subplot(
            rows, columns, index + 1, sharex=first if sharex else None, sharey=first if sharey else None
        )
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(GREY)
        panel.tick_params(labelsize=FONT_PT, color=GREY, labelleft=not (sharey and index % columns))
        panel.set_prop_cycle(color=COLOURS)
        panel.xaxis.label.set_fontsize(FONT_PT + 1)
        panel.yaxis.label.set_fontsize(FONT_PT + 1)
        axes.append(panel)
    return figure, axes


def plain(text: object) -> str:
    """A user's text for a label: matplotlib would read what lies between dollar signs as mathematics."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in str(text)).replace("$", r"\$")


def title(panel: Axes, text: object) -> None:
    # A fixed height spares matplotlib a search for one, which is slow.
    panel.set_title(plain(text), fontsize=FONT_PT + 1, loc="left", y=1)


def label_axes(axes: Iterable[Axes], x: str, y: str) -> None:
    """Label the x axis of the panels that have none below them, and the y axis of those on the left."""
    axes = list(axes)
    columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    for index, panel in enumerate(axes):
        if index + columns >= len(axes):
            panel.set_xlabel(plain(x))
        if index % columns == 0:
            panel.set_ylabel(plain(y))


def legend(figure: Figure, heading: str | None = None) -> None:
    """One legend above all panels, with each label once."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        figure.legend(
            entries.values(),
            entries.keys(),
            loc="outside upper center",
            ncols=max(1, min(len(entries), int(figure.get_figwidth() / 1.2))),
            title=heading and plain(heading),
            frameon=False,
            fontsize=FONT_PT,
            title_fontsize=FONT_PT,
        )


def to_svg(figure: Figure) -> str:
    """The same figure always gives the same text. Its labels stay text, to be edited or searched."""
    svg = io.StringIO()
    # These two options exist only as global settings, so they are set for no longer than the saving takes.
    with _SAVING, rc_context({"svg.fonttype": "none", "svg.hashsalt": "earbench"}), warnings.catch_warnings():
        # The reader's own fonts draw the labels, so a letter that matplotlib's lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # Laying out here spares savefig a whole trial drawing.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
