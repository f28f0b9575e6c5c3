"""A rehearsal's results in words and short tables, for the terminal and the report alike."""

import re
from collections.abc import Iterator

import pandas as pd

from analysis.power.results import BlockResult, Rehearsal
from analysis.report.words import counted, listed, number
from analysis.summaries import wilson_interval

ENOUGH_POWER = 0.8


def term_label(term: str) -> str:
    return re.sub(r"factor\((\w+)\)", r"\1", term).replace(":", " × ")


def length_label(block: BlockResult, trials: int) -> str:
    about = "about " * bool(block.tracking)
    written = " (as written)" if trials == block.written else ""
    return f"{about}{counted(trials, 'trial')} per {block.per}{written}"


def power_grid(block: BlockResult, trials: int) -> pd.DataFrame:
    """A row for each term, and a column for each number of listeners."""
    rows = block.power[block.power["trials"] == trials]
    terms = rows.drop_duplicates("term")
    grid = {"term": [term_label(row.term) + " *" * (not row.real_effect) for row in terms.itertuples()]}
    for count, own in rows.groupby("listeners"):
        grid[f"{count} listeners"] = [
            f"{row.power:.0%} ({100 * row.low:.0f}–{100 * row.high:.0f})" for row in own.itertuples()
        ]
    return pd.DataFrame(grid)


def grid_caption(block: BlockResult, trials: int, alpha: float) -> str:
    caption = (
        f"Power at p < {alpha:g} with {length_label(block, trials)}, "
        f"and its 95% interval from {counted(block.rehearsals, 'rehearsal')}."
    )
    return caption + " * No such effect: these are false alarms." * (not block.power["real_effect"].all())


def cautions(block: BlockResult, alpha: float) -> Iterator[str]:
    yield from block.assumptions.notes
    if block.power.empty:
        yield "The block has no factors, so its model has nothing to test."
    # Among so many terms and sizes, some rates are high by luck. Only clear excesses count.
    null = block.power[~block.power["real_effect"]]
    rates = null.groupby("term", sort=False)["power"].mean()
    low, _ = wilson_interval(rates * block.rehearsals, block.rehearsals)
    if len(inflated := rates[(low > alpha) & (rates > 1.6 * alpha)]):
        terms = listed(f"{term_label(str(term))} ({rate:.0%})" for term, rate in inflated.items())
        yield (
            f"False alarms came more often than {100 * alpha:g}% for {terms}. "
            "Likelihood-ratio tests are too eager with few listeners, items or wrong answers."
        )
    if (untested := (block.power["untested"] / block.rehearsals).max()) > 0.01:
        yield (
            f"In up to {untested:.0%} of rehearsals a term could not be tested, as happens when all answers in "
            "some conditions are right. Those count as finding nothing."
        )


def staircase_sentences(block: BlockResult, trials: int) -> Iterator[str]:
    if not block.tracking:
        return
    row = block.tracking.summary().set_index("trials").loc[trials]
    unit = "%" if block.tracking.multiply else f" {block.assumptions.unit}"
    if pd.notna(row["sd"]):
        bias, sd = number(row["bias"], "+.2f"), number(row["sd"])
        yield f"Thresholds are off by {bias}{unit} on average (bias), with a standard deviation of {sd}{unit}."
    yield (
        f"Of {row['staircases']:,.0f} staircases, {row['hit_a_bound']:.1%} hit a bound "
        f"and {row['no_threshold']:.1%} gave no threshold."
    )


def booth_sentence(block: BlockResult, trials: int) -> str:
    rows = block.booth_time[block.booth_time["trials"] == trials]
    hours = listed(f"{row.hours:.1f} h for {row.listeners}" for row in rows.itertuples())
    return (
        f"Booth time, without rests, is {rows['minutes_per_listener'].iloc[0]:.0f} min a listener: {hours}."
    )


def summary_text(rehearsal: Rehearsal, *, every_length: bool) -> str:
    """For the terminal. Unless `every_length`, it keeps to the study as written."""
    lines = []
    for block in rehearsal.blocks:
        lines += [f"{block.name} (simulated): {block.model}", *block.assumptions.sentences]
        for trials in block.lengths["trials"] if every_length else [block.written]:
            if block.power.empty:
                lines += ["", f"With {length_label(block, trials)}:"]
            else:
                lines += [
                    "",
                    grid_caption(block, trials, rehearsal.alpha),
                    *_aligned(power_grid(block, trials)),
                ]
            lines += [*staircase_sentences(block, trials), booth_sentence(block, trials)]
        lines += [*cautions(block, rehearsal.alpha), ""]
    return "\n".join(lines)


def _aligned(grid: pd.DataFrame) -> list[str]:
    columns = [[str(name), *cells] for name, cells in grid.items()]
    padded = [
        [(cell.rjust if place else cell.ljust)(max(map(len, column))) for cell in column]
        for place, column in enumerate(columns)
    ]
    return ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
