"""The page that `earbench mimic` writes."""

import math
from pathlib import Path

import pandas as pd

from analysis.mimic import figures
from analysis.mimic.measures import CRITICAL_CHI_SQUARED
from analysis.mimic.people import HUMAN
from analysis.mimic.result import Comparison
from analysis.report.page import Page
from analysis.report.words import counted
from auditory.cochlea.matching import Mimic

_MAX_PANELS = 18
_FORMATS = dict.fromkeys(["people_error", "people_sd", "model_error", "model_sd", "difference"], ".1%")
_FORMATS |= {"beyond_one_sd": ".3f", "loss": ".4f"}
_AIMS = {
    "match": "the least mean χ²",
    "match-sd": "the least within-one-SD measure",
    "score": "the fewest errors",
}


def headline(result: Comparison) -> str:
    errors = result.by_condition[["model_error", "people_error"]].mean()
    text = (
        f"Averaged over {counted(len(result.by_condition), 'condition')}, {result.mimic.kind} erred on "
        f"{errors['model_error']:.1%} of words, and {_who(result)} on {errors['people_error']:.1%}. Within a "
        f"condition, the mean difference was {100 * result.mean_difference:.2f} points."
    )
    if result.is_published:
        return text
    within = (
        ""
        if math.isnan(result.within_one_sd)
        else f", and the within-one-SD measure {result.within_one_sd:.2f}"
    )
    return f"{text} The mean χ² was {result.mean_chi_squared:.2f}{within}."


def options(model: Mimic) -> str:
    """What makes `earbench simulate` or `earbench mimic` use this model."""
    usual = Mimic(kind=model.kind).setting_texts()
    changed = [f"--set {name}={text}" for name, text in model.setting_texts().items() if text != usual[name]]
    return " ".join(["--listener", model.kind, *changed])


def write_report(result: Comparison, folder: Path) -> Path:
    page = Page(
        f"{result.mimic.kind} beside {_who(result)}", subtitle=f"The rhyme test of the study {result.study}"
    )
    if not result.is_published and _listener(result) != HUMAN:
        page.notice(
            "The table holds no people. Wherever this page says people, it means simulated listeners."
        )
    _add_errors(page, result)
    if not result.is_published:
        _add_measures(page, result)
    _add_display(page, result)
    _add_model(page, result)
    return page.write(folder)


def _listener(result: Comparison) -> str:
    return result.people["listener"].iloc[0]


def _who(result: Comparison) -> str:
    if result.is_published:
        return "Messing's listeners"
    return "people" if _listener(result) == HUMAN else f"simulated listeners ({_listener(result)})"


def _add_errors(page: Page, result: Comparison) -> None:
    page.section("Errors")
    held_out = result.aim in ("match", "match-sd") and not result.is_published
    page.text(headline(result))
    page.text(
        f"The model heard {counted(len(result.model), 'trial')} in {counted(result.model['run'].nunique(), 'run')}.",
        "Their noise and templates played no part in the search." if result.aim else "",
        f"People's figures come from the {len(result.people):,} trials, a random half, that the search never saw."
        if held_out
        else "",
        "The published listeners heard another voice, and their trials are not to be had, so there is no χ²."
        if result.is_published
        else "",
    )
    if "calibrated" in result.people and (result.people["calibrated"] == 0).any():
        page.text("Not every trial was calibrated. The model heard the nominal levels.")
    conditions = result.by_condition
    if len(conditions) <= _MAX_PANELS * max(conditions[name].nunique() for name in result.factors):
        figure = figures.errors_figure(conditions, result.factors, _who(result))
        page.figure(figure, name="errors", caption="Percent error in each condition. Guessing gives 50%.")
    caption = "Each condition. A positive difference means that the model erred more."
    page.table(conditions, name="conditions", caption=caption, formats=_FORMATS)
    page.data(result.model, name="simulated trials of the model")


def _add_measures(page: Page, result: Comparison) -> None:
    page.section("Feature by feature")
    page.data(result.cells, name="features by condition")
    if not result.labels:
        page.text("The recordings have no features or attributes to sort the words by.")
        return
    plots = [
        (
            figures.draw_chi_squared,
            "chi squared",
            "Signed χ²",
            f"Above zero, people did better. Grey bars pass {CRITICAL_CHI_SQUARED}, the 5% point of one test.",
        )
    ]
    if math.isnan(result.within_one_sd):
        page.text("The within-one-SD measure needs two listeners or more.")
    else:
        plots.append(
            (
                figures.draw_differences,
                "within one sd",
                "Model − people (points)",
                "Orange lines mark one SD across people, and grey bars pass it. Whiskers are the model's standard "
                "error.",
            )
        )
    for draw, name, label, key in plots:
        figure = figures.bars_figure(result.by_label, [], result.labels, draw, label)
        page.figure(figure, name=name, caption=f"{label}, averaged over conditions. {key}")
        if 1 < len(result.by_condition) <= _MAX_PANELS:
            figure = figures.bars_figure(result.cells, result.factors, result.labels, draw, label)
            page.figure(figure, name=f"{name} by condition", caption=f"{label} in each condition.")
    caption = "Over people's mix of conditions. The within-one-SD measure is the root of the sum of “beyond one sd”."
    page.table(result.by_label, name="features", caption=caption, formats=_FORMATS)


def _add_display(page: Page, result: Comparison) -> None:
    page.section("What the model hears")
    page.figure(
        figures.display_figure(result.display, floor_db=result.mimic.floor_db),
        name="internal representation",
        caption=f"The internal representation of “{result.word}” at three noise levels and three SNRs.",
    )
    if result.mimic.kind == "cochlea-closed":
        caption = "The gain that the efferent loop gives each channel in each level of noise."
        page.figure(figures.gains_figure(result.display), name="efferent gains", caption=caption)


def _add_model(page: Page, result: Comparison) -> None:
    page.section("The model")
    settings = pd.DataFrame(result.mimic.setting_texts().items(), columns=["setting", "value"])
    page.table(settings, name="settings", caption="Its settings.")
    page.text("These options give the same model to earbench simulate:")
    page.code(options(result.mimic))
    if result.aim:
        aim = (
            "the least mean difference"
            if result.is_published and result.aim == "match"
            else _AIMS[result.aim]
        )
        page.text(
            f"The search tried {counted(len(result.searched), 'setting')} for {aim}: first of the periphery, then "
            "of the templates. The losses below come from the search's own trials, and flatter the winner."
        )
        varied = [name for name, cells in result.searched.items() if cells.nunique() > 1 or name == "loss"]
        page.table(
            result.searched[varied], name="search", caption="Best first.", formats=_FORMATS, max_rows=10
        )
