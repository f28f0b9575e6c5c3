"""Proportion correct by condition, which suits any paradigm."""

from collections.abc import Sequence
from contextlib import nullcontext

import pandas as pd

from analysis.report.page import Page
from analysis.report.trials.dots import dot_figure, dots_caption
from analysis.report.trials.labels import cell_text, in_order
from analysis.report.trials.parts import Part, survived
from analysis.report.words import counted, listed, name_and_unit, number, p_clause
from analysis.summaries import PARTICIPANT, accuracy_by_listener, confusions, mean_accuracy

#: Longer tables start folded.
MAX_OPEN_ROWS = 12
PERCENT = dict.fromkeys(["accuracy", "low", "high", "share"], ".1%")
#: The order in which the papers' figures use factors: x axis, colour, then panels.
_LAYOUT = ["change", "exposure", "congruency", "processing", "repeats", "direction"]


def by_phrase(factors: Sequence[str]) -> str:
    return f" by {listed(name_and_unit(factor)[0] for factor in factors)}" if factors else ""


def interval(row: pd.Series, spec: str) -> str:
    if pd.isna(row["low"]):
        return ""
    return f" (95% CI {number(row['low'], spec)} to {number(row['high'], spec)})"


def against_chance(row: pd.Series, chance: str) -> str:
    """The end of a sentence on a row of `across_listeners`."""
    if pd.isna(row.get("p")):
        return ""
    verdict = "not reliably different from" if row["p"] >= 0.05 else "above" if row["t"] > 0 else "below"
    return f", {verdict} chance ({chance}), t({row['df']:.0f}) = {number(row['t'])}, {p_clause(row['p'])}"


def without_empty(table: pd.DataFrame) -> pd.DataFrame:
    """One listener has no SD and no test."""
    return table.dropna(axis="columns", how="all")


def add_overall(page: Page, part: Part) -> None:
    overall = mean_accuracy(accuracy_by_listener(part.trials), chance=part.chance).iloc[0]
    page.text(
        f"{counted(part.n_listeners, 'listener')} gave {counted(len(part.trials), 'answer')}.",
        f"Accuracy was {number(overall['accuracy'], '.1%')}{interval(overall, '.1%')}"
        f"{against_chance(overall, f'{100 * (part.chance or 0):.3g}%')}.",
        (
            "The staircases steered accuracy, so it says less than the thresholds do."
            if part.stated("track")
            else ""
        ),
    )


def add_accuracy(page: Page, part: Part, factors: Sequence[str] | None = None) -> None:
    if factors is None:
        factors = sorted(part.factors, key=lambda name: _LAYOUT.index(name) if name in _LAYOUT else -1)
    listeners = accuracy_by_listener(part.trials, factors)
    means = in_order(mean_accuracy(listeners, factors, chance=part.chance), factors)
    if factors:
        best, worst = (means.loc[find(means["accuracy"])] for find in (pd.Series.idxmax, pd.Series.idxmin))
        if best["accuracy"] > worst["accuracy"]:
            ends = [
                f"{row['accuracy']:.1%} ({cell_text(factors, row[factors].tolist())})"
                for row in (worst, best)
            ]
            page.text(f"Accuracy ranged from {ends[0]} to {ends[1]}.")
    with survived(page, "The figure"):
        figure = dot_figure(
            means,
            listeners,
            "accuracy",
            factors,
            label="Correct (%)",
            scale=100,
            limits=(0, 100),
            chance=part.chance,
        )
        dashes = " The dashed line is chance." if part.chance is not None else ""
        caption = f"Percent correct{by_phrase(factors)}. {dots_caption(part.n_listeners)}{dashes}"
        page.figure(figure, name=part.name("accuracy"), caption=caption)
    shown = without_empty(means.drop(columns="sd"))
    tested = " Each cell is tested against chance across listeners, uncorrected." if "p" in shown else ""
    with page.folded("Accuracy in each condition") if len(shown) > MAX_OPEN_ROWS else nullcontext():
        caption = f"Accuracy{by_phrase(factors)}, with 95% intervals.{tested}"
        page.table(shown, name=part.name("accuracy"), caption=caption, formats=PERCENT)
    add_listeners(page, part, listeners, factors, "accuracy")


def add_listeners(page: Page, part: Part, table: pd.DataFrame, by: Sequence[str], what: str) -> None:
    table = in_order(table[[PARTICIPANT, *table.columns.drop(PARTICIPANT)]], [PARTICIPANT, *by])
    with page.folded(f"Each listener's {what}"):
        caption = f"Each listener's {what}{by_phrase(by)}."
        page.table(table, name=part.name(f"{what} by listener"), caption=caption, formats={"accuracy": ".1%"})


def add_confusions(page: Page, part: Part, by: Sequence[str] = ()) -> None:
    if part.trials["response"].notna().any() and len(table := confusions(part.trials, by)):
        caption = (
            "The commonest confusions: how often a wrong response was given, of the times an item was played."
        )
        page.table(table, name=part.name("confusions"), caption=caption, formats=PERCENT, max_rows=10)


def add_any_task(page: Page, part: Part) -> None:
    add_overall(page, part)
    add_accuracy(page, part)
    flags = [name for name in part.trials if name.startswith("error_") and part.trials[name].notna().any()]
    if flags:
        if unsorted := int(part.trials[flags].isna().all(axis=1).sum()):
            page.text(f"{counted(unsorted, 'answer')} could not be sorted by kind of error.")
        caption = "The share of the sorted answers with each kind of error"
        add_outcomes(page, part, part.trials[flags], "errors", caption)
    if part.trials["expected"].nunique() > 3:
        add_confusions(page, part)


def add_outcomes(page: Page, part: Part, outcomes: pd.DataFrame, what: str, caption: str) -> None:
    """A row for each column of flags."""
    rows = {
        str(name).replace("_", " "): mean_accuracy(accuracy_by_listener(part.trials.assign(correct=flags)))
        for name, flags in outcomes.items()
    }
    table = pd.concat(rows, names=["outcome"]).reset_index(0).drop(columns="sd")
    table = table.rename(columns={"accuracy": "share"})
    page.table(table, name=part.name(what), caption=f"{caption}, with 95% intervals.", formats=PERCENT)
