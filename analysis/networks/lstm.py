"""Tables and reports on the LSTM experiments, beside what Montazeri found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.report.page import Page
from analysis.report.style import GREY, label_axes, legend, panels, series, title
from analysis.report.words import counted, listed

Results = Sequence[dict[str, Any]]

#: Training and test losses in experiment 4-2. Their scale was not published, so only the order compares.
THESIS_LOSSES = {
    "multiple": (0.14, 0.27),
    "no-context": (0.15, 0.31),
    "supervised": (0.12, 0.32),
    "single": (0.19, 0.35),
}


def scores(results: Results) -> pd.DataFrame:
    """One row for each variant and seed."""
    rows = pd.DataFrame([{"variant": run["variant"], "seed": run["seed"]} | run["scores"] for run in results])
    return rows.astype(dict.fromkeys(rows.columns[2:], float))


def summarise(results: Results) -> pd.DataFrame:
    """Means over seeds."""
    return scores(results).drop(columns="seed").groupby("variant", sort=False, as_index=False).mean()


def for_use(results: Results) -> str:
    """`general`, as the others harm sound unlike their training's. Without it, the variant of highest STOI."""
    ranked = list(summarise(results).sort_values(["stoi", "test_loss"], ascending=[False, True]).variant)
    return "general" if "general" in ranked else ranked[0]


def report_autoencoder(results: Results, design: str, folder: Path) -> Path:
    page, rows = Page("LSTM auto-encoder", subtitle=design), scores(results)
    rows["test_minus_train"] = rows.test - rows.train
    page.section("Findings")
    page.text(
        "Each network learnt to reconstruct a mixture, and was tested on distractors it had never heard."
    )
    page.bullets(
        [
            f"{claim} {_lowest(rows, column, 'multiple')}"
            for column, claim in {
                "test": "In the thesis, a context of multiple distractors gave the least distance at test.",
                "test_without_context": "It still did when the test came without the context.",
                "test_minus_train": "It also lost least from training to test.",
            }.items()
        ]
    )
    distances = {"train": "Training", "test": "Test", "test_without_context": "Test without context"}
    page.figure(
        _by_variant(rows, distances, "Distance", sharey=True),
        name="distances",
        caption="Distance from the mixture to its reconstruction. Lower is better. Each point is a seed.",
    )
    return _finish(page, results, folder)


def report_enhancer(results: Results, design: str, folder: Path) -> Path:
    page, rows = Page("LSTM enhancer", subtitle=design), scores(results)
    page.section("Findings")
    page.text(
        "Each network learnt to recover speech from a mixture. It was tested on the same speech with "
        "distractors it had never heard. These are a machine's scores, and no listener's."
    )
    page.bullets([*_ordering(rows), *_intelligibility(rows)])
    page.text(
        f"The first seed of “{for_use(results)}” is saved as enhancer.safetensors.",
        "It alone learnt from many voices, noises and SNRs, and to leave some noise, so it may score below the "
        "others here. They suit only this speech in this noise."
        if for_use(results) == "general"
        else "It suits only this speech in this noise, and makes other sound worse. Train “general” for that.",
    )
    figure = _by_variant(rows, {"train_loss": "Training loss", "test_loss": "Test loss", "stoi": "STOI"}, "")
    figure.axes[-1].axhline(rows.stoi_mixture.mean(), color=GREY, linestyle="--", label="Unprocessed mixture")
    legend(figure)
    page.figure(figure, name="scores", caption="Losses, and STOI at test. Each point is a seed.")
    page.table(
        pd.DataFrame(
            [(variant, *losses) for variant, losses in THESIS_LOSSES.items()],
            columns=["variant", "train_loss", "test_loss"],
        ),
        name="thesis",
        caption="Montazeri's losses. Their scale differs from ours, so compare only the order.",
    )
    return _finish(page, results, folder)


def _lowest(rows: pd.DataFrame, column: str, expected: str) -> str:
    by_seed = rows.pivot(index="seed", columns="variant", values=column)
    means = by_seed.mean().sort_values()
    order = ", ".join(f"{variant} {mean:.3f}" for variant, mean in means.items())
    verdict = "That holds" if means.index[0] == expected else "That does not hold"
    wins = int((by_seed.idxmin(axis=1) == expected).sum())
    return f"{verdict} here on average: {order}. It holds in {wins} of {counted(len(by_seed), 'seed')}."


def _ordering(rows: pd.DataFrame) -> list[str]:
    rows = rows[rows.variant.isin(list(THESIS_LOSSES))]
    if rows.variant.nunique() < len(THESIS_LOSSES):
        return []
    order = list(rows.groupby("variant").test_loss.mean().sort_values().index)
    return [
        f"In the thesis, multiple distractors gave the least test loss. {_lowest(rows, 'test_loss', 'multiple')}",
        f"Its whole order, from least to most, was {listed(THESIS_LOSSES)}. "
        f"Ours is {'the same' if order == list(THESIS_LOSSES) else 'different'}.",
    ]


def _intelligibility(rows: pd.DataFrame) -> list[str]:
    if rows.stoi.isna().any():
        return ["There was too little speech to measure STOI."]
    return [
        f"With “{variant}”, STOI goes from {runs.stoi_mixture.mean():.3f} to {runs.stoi.mean():.3f}. "
        f"It rises in {(runs.stoi > runs.stoi_mixture).sum()} of {counted(len(runs), 'seed')}."
        for variant, runs in rows.groupby("variant", sort=False)
    ]


def _by_variant(rows: pd.DataFrame, columns: dict[str, str], unit: str, *, sharey: bool = False) -> Figure:
    figure, axes = panels(len(columns), sharey=sharey)
    variants = list(rows.variant.unique())
    for panel, (column, heading) in zip(axes, columns.items(), strict=True):
        for place, variant in enumerate(variants):
            values = rows[column][rows.variant == variant]
            panel.plot([place] * len(values), values, linestyle="", alpha=0.7, **series(place))
        panel.set_xticks(range(len(variants)), variants, rotation=30, ha="right")
        panel.set_xlim(-0.5, len(variants) - 0.5)
        title(panel, heading)
    label_axes(axes, "", unit)
    return figure


def _finish(page: Page, results: Results, folder: Path) -> Path:
    rows = scores(results)
    formats = dict.fromkeys(rows.columns[2:], ".3f")
    page.section("Scores")
    page.table(summarise(results), name="means", caption="Means over seeds.", formats=formats)
    with page.folded("Each seed"):
        page.table(rows, name="scores", caption="Each trained network.", formats=formats)
    curves = pd.DataFrame(
        [
            {"variant": run["variant"], "seed": run["seed"]} | point
            for run in results
            for point in run["curve"]
        ]
    )
    page.section("Learning")
    page.data(curves, name="curves")
    page.figure(
        _curves(curves),
        name="curves",
        caption="Loss on a sample of the clips, as a mean over seeds. A break marks the end of pre-training.",
    )
    return page.write(folder)


def _curves(curves: pd.DataFrame) -> Figure:
    figure, axes = panels(curves.variant.nunique(), sharex=True, sharey=True)
    for panel, (variant, points) in zip(axes, curves.groupby("variant", sort=False), strict=True):
        for _, stage in points.groupby("supervised"):
            means = stage.groupby("iteration")[["train_loss", "test_loss"]].mean()
            panel.plot(means.train_loss, label="Training", markersize=3, **series(0))
            panel.plot(means.test_loss, label="Test", markersize=3, **series(1))
        title(panel, variant)
    label_axes(axes, "Iteration", "Loss")
    legend(figure)
    return figure
