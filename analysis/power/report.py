"""From a rehearsal's results to `report.html`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from analysis.power import figures, wording
from analysis.power.results import BlockResult, Rehearsal, Tracking
from analysis.report.page import Page
from analysis.report.trials.labels import in_order
from analysis.report.words import counted, listed

_SHARES = dict.fromkeys(["hit_a_bound", "no_threshold", "beyond_bounds"], ".1%")


def write_rehearsal(rehearsal: Rehearsal, folder: str | PathLike[str]) -> Path:
    """Write `report.html` in `folder`, with `tables/` and `figures/`, and return its path."""
    page = Page(f"Rehearsal of {rehearsal.study}", subtitle=f"Simulated listeners, seed {rehearsal.seed}")
    page.notice("No person took part. These figures hold only if people are like the simulated listeners.")
    for block in rehearsal.blocks:
        suffix = f": {block.name}" * (len(rehearsal.blocks) > 1)
        page.section("Power" + suffix)
        _add_power(page, block, rehearsal.alpha)
        if block.tracking:
            page.section("Staircases" + suffix)
            _add_staircases(page, block, block.tracking)
        page.section("Booth time" + suffix)
        _add_booth_time(page, block)
        page.section("The simulated listeners" + suffix)
        _add_assumptions(page, block)
    return page.write(Path(folder))


def _add_power(page: Page, block: BlockResult, alpha: float) -> None:
    page.text(*block.assumptions.sentences)
    for caution in wording.cautions(block, alpha):
        page.notice(caution)
    if block.power.empty:
        return
    page.text(
        "Power is the share of rehearsals in which a term was significant.",
        "Each rehearsal drew new listeners, items and answers, and tested every term of this model by",
        "likelihood ratio, without correction for the number of terms:",
    )
    page.code(block.model)
    _add_advice(page, block)
    caption = (
        "Power of each term, with 95% intervals. A dashed line marks 80%. "
        "A dotted one marks the rate of false alarms that is due where there is no effect."
    )
    page.figure(figures.power_figure(block, alpha), name=f"{block.name} power", caption=caption)
    page.data(block.power, name=f"{block.name} power")
    for trials in block.lengths["trials"]:
        grid, caption = wording.power_grid(block, trials), wording.grid_caption(block, trials, alpha)
        if trials == block.written or block.written not in block.lengths["trials"].to_numpy():
            page.table(grid, name=f"{block.name} power {trials} trials", caption=caption)
            continue
        with page.folded(f"With {wording.length_label(block, trials)}"):
            page.table(grid, name=f"{block.name} power {trials} trials", caption=caption)


def _add_advice(page: Page, block: BlockResult) -> None:
    """For each real effect, the least booth time that was enough."""
    real = block.power[block.power["real_effect"]].merge(block.booth_time)
    enough = real[real["power"] >= wording.ENOUGH_POWER]
    cheapest = enough.loc[enough.groupby("term", sort=False)["hours"].idxmin()]
    advice = [
        f"{counted(rows['listeners'].iloc[0], 'listener')} with {wording.length_label(block, rows['trials'].iloc[0])}"
        f" take {hours:.1f} booth hours, and reach 80% power for {listed(map(wording.term_label, rows['term']))}."
        for (hours, *_), rows in cheapest.groupby(["hours", "listeners", "trials"])
    ]
    if len(short := real.loc[~real["term"].isin(cheapest["term"]), "term"].unique()):
        terms = (
            listed(map(wording.term_label, short)) if len(short) < 5 else f"the other {len(short)} effects"
        )
        advice.append(f"None of the sizes tried reaches 80% for {terms}.")
    page.bullets(advice)


def _add_staircases(page: Page, block: BlockResult, tracking: Tracking) -> None:
    page.text(
        f"A listener's true threshold is the {tracking.setting} at which they are {tracking.target:.1%} correct,",
        "over the items of that staircase.",
    )
    for trials in block.lengths["trials"]:
        page.text(
            f"{wording.length_label(block, trials).capitalize()}.",
            *wording.staircase_sentences(block, trials),
        )
    if tracking.tracks["error"].notna().any():
        caption = "Thresholds against true ones. Each dot is a staircase; on the dashed line it is exact."
        page.figure(figures.threshold_figure(tracking), name=f"{block.name} thresholds", caption=caption)
    caption = (
        f"Bias, with its 95% interval, and SD of threshold minus true threshold, in {block.assumptions.unit}. "
        "They leave out staircases that gave no threshold, and those whose true one lay beyond the bounds."
    )
    formats = _SHARES | {"mean_trials": ".0f"}
    page.table(tracking.summary(), name=f"{block.name} thresholds", caption=caption, formats=formats)
    with page.folded("Each staircase, and how they ended"):
        each = tracking.summary(["length", "track"])
        name = f"{block.name} thresholds by staircase"
        page.table(each, name=name, caption="The same for each staircase.", formats=formats)
        ends = pd.crosstab(tracking.tracks["length"].rename("trials"), tracking.tracks["outcome"])
        page.table(ends.reset_index(), name=f"{block.name} outcomes", caption="How the staircases ended.")


def _add_booth_time(page: Page, block: BlockResult) -> None:
    hours = {
        f"hours_for_{count}": own["hours"].to_numpy() for count, own in block.booth_time.groupby("listeners")
    }
    caption = (
        f"Time for the whole study, by trials per {block.per} and number of listeners. It holds practice and "
        "pages, but no rests or setting up. “Settings” says what to change in the study file."
    )
    formats = dict.fromkeys(hours, ".1f") | dict.fromkeys(
        ["trials_per_listener", "minutes_per_listener"], ",.0f"
    )
    page.table(
        block.lengths.assign(**hours), name=f"{block.name} booth time", caption=caption, formats=formats
    )


def _add_assumptions(page: Page, block: BlockResult) -> None:
    page.text(
        "Listeners differ in their overall level, and so do items. Each effect is the same for everyone,",
        "nobody tires or learns, and every trial gets an answer.",
    )
    *by, value = assumed = block.assumed
    caption = "True percent correct, averaged over listeners and items."
    if block.tracking:
        caption = (
            f"The average listener's true threshold of {block.tracking.setting}. A dash is beyond the bounds."
        )
    shown = in_order(assumed, by) if by else assumed
    page.table(shown, name=f"{block.name} assumed", caption=caption, formats={value: ".1f"})
