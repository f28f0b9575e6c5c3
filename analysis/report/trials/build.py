"""From a trial table to `report.html`."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.importance import Correction
from analysis.report.page import Page
from analysis.report.trials import maps, overview
from analysis.report.trials.accuracy import add_any_task
from analysis.report.trials.models import Models
from analysis.report.trials.parts import Part, complete, split, survived
from analysis.report.trials.rhyme import add_rhyme_test
from analysis.report.trials.thresholds import add_functions, add_tracks
from analysis.report.trials.yes_no import add_yes_no
from analysis.report.words import counted, listed

_RESULTS = {"repetition": add_yes_no, "drt": add_rhyme_test, "bubbles": maps.add_sentences}


def write_report(
    frame: pd.DataFrame,
    folder: str | PathLike[str],
    *,
    find_corpus: maps.FindCorpus | None = None,
    permutations: int = 1000,
    correction: Correction = "max",
    seed: int = 0,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Path:
    """Write `report.html` in `folder`, with `tables/`, `figures/` and `refit.R`, and return its path.

    `frame` is a trial table. `find_corpus(material)` gives a lab's own recordings, or None, for the
    spectrograms under importance maps. `permutations`, `correction` and `seed` are for those maps.
    `progress` wraps the range of the steps, as a progress bar does.
    """
    frame = complete(frame)
    parts = split(frame)
    subtitle = f"{counted(overview.n_listeners(frame), 'listener')}, {counted(len(frame), 'trial')}"
    page = Page(
        listed(filter(None, frame["study"].unique())) or "Listening test", subtitle=subtitle + _dates(frame)
    )
    overview.add_notices(page, frame)
    overview.add_design(page, frame, parts)

    models = Models(page)
    analysed = [part for part in parts if len(part.trials)]
    rng = np.random.default_rng(seed)
    mapping = maps.map_steps(
        page, analysed, find_corpus=find_corpus, rng=rng, permutations=permutations, correction=correction
    )
    for step in progress(range(len(analysed) + len(maps.utterances(analysed)) + 1)):
        if step < len(analysed):
            _add_part(page, analysed[step], models)
        else:
            next(mapping, None)
    overview.add_methods(page, parts)
    models.add_script()
    return page.write(Path(folder))


def _add_part(page: Page, part: Part, models: Models) -> None:
    page.section(part.label)
    with survived(page, "The analysis of the staircases"):
        add_tracks(page, part)
    if part.stated("track"):
        page.subsection("Accuracy")
    with survived(page, "Part of the results"):
        _RESULTS.get(part.paradigm, add_any_task)(page, part)
    with survived(page, "The psychometric analysis"):
        add_functions(page, part)
    with survived(page, "The mixed model"):
        models.add(part)


def _dates(frame: pd.DataFrame) -> str:
    if "answered_at" not in frame:
        return ""
    days = list({str(moment)[:10] for moment in frame["answered_at"].dropna().to_numpy()})
    days = pd.to_datetime(days, format="%Y-%m-%d", errors="coerce").dropna()
    ends = dict.fromkeys(f"{day.day} {day:%B %Y}" for day in (days.min(), days.max()) if len(days))
    return f", {' to '.join(ends)}" if ends else ""
