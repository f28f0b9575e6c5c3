"""Tune Messing's model to people or for its score, then judge it on trials that the search never saw."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from analysis.mimic.fitting import Aim, Loss, fit_noise, loss_of
from analysis.mimic.measures import people_cells
from analysis.mimic.people import PUBLISHED, halves, rhyme_trials
from analysis.mimic.result import Comparison
from analysis.parallel import map_jobs
from app.rehearsal import sweep
from app.rehearsal.cochlear import CochlearModel
from app.rehearsal.probes import Probe, Probes
from app.studies.conditions import Condition
from app.studies.plan import seeded
from app.studies.reading import load_study
from app.studies.schema import Study
from auditory.cochlea.matching import Mimic
from auditory.cochlea.model import Rates
from auditory.errors import EarbenchError

#: Given what to go through, what to call it and how long it is.
ShowProgress = Callable[[Iterable[Any], str, int], Iterable[Any]]


def mimic(
    trials: pd.DataFrame | None = None,
    *,
    study: Study | str = "drt",
    kind: str = "cochlea-closed",
    aim: Aim | None = "match",
    settings: Mapping[str, Any] | None = None,
    floors_db: Sequence[float] = (),
    runs: int = 4,
    word: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ShowProgress = lambda steps, name, total: steps,
) -> Comparison:
    """Compare a model with people's `trials` of `study`, or without them with the thesis's listeners.

    The search leaves `settings` as they are given, and with no `aim` there is none. A match is fitted to half
    of people's trials and judged on the other half. The model is judged on `runs` passes through the words,
    each with new noise and new templates.
    """
    study, settings = study if isinstance(study, Study) else load_study(study), settings or {}
    model = Mimic.of_settings(kind, settings)
    if runs < 1:
        raise EarbenchError(f"The model needs at least one run, not {runs}.")
    if floors_db and (aim is None or "floor_db" in settings):
        raise EarbenchError("Floors to try need a search in which floor_db is not set.")
    if trials is None and study.name not in PUBLISHED:
        raise EarbenchError(
            f"Give a table of people's trials. Rates are published only for {' and '.join(PUBLISHED)}."
        )
    probes = Probes(study, PUBLISHED[study.name] if trials is None else rhyme_trials(trials))
    for probe in {probe.task: probe for probe in probes.probes}.values():
        try:
            CochlearModel(model).check(probe.task, probe.view)
        except EarbenchError as error:
            raise EarbenchError(f"{kind} cannot take these trials: {error}") from error
    shown = _probe_of(word, probes)
    work = _Work(probes, seed, workers, scheduler, progress)

    people = cells = PUBLISHED[study.name] if trials is None else probes.trials
    by = probes.factors + probes.labels * (trials is not None)
    if trials is not None and aim in ("match", "match-sd"):
        fitted, people = halves(people, by, seeded("halves", seed))
        if people.empty:
            raise EarbenchError("One trial is too few to fit a model to and judge it on.")
        cells = people_cells(fitted, by)
    searched = pd.DataFrame()
    if aim:
        loss = loss_of(aim, probes.table, cells, by)
        noise_db = model.internal_noise_db if aim == "score" or "internal_noise_db" in settings else None
        tried = work.search(sweep.front_ends(model, settings, floors_db), loss, noise_db, "Peripheries")
        tried |= work.search(sweep.back_ends(next(iter(tried)), settings), loss, noise_db, "Templates")
        ranked = sorted(tried, key=tried.__getitem__)
        model, searched = (
            ranked[0],
            pd.DataFrame([one.setting_texts() | {"loss": tried[one]} for one in ranked]),
        )
    return Comparison(
        mimic=model,
        study=study.name,
        people=people,
        model=work.judge(model, runs),
        factors=probes.factors,
        labels=probes.labels,
        aim=aim,
        searched=searched,
        word=shown.item,
        display=_display(model, shown, seed),
    )


@dataclass(frozen=True)
class _Work:
    probes: Probes
    seed: int
    workers: int | None
    scheduler: str | None
    progress: ShowProgress

    def search(
        self, candidates: list[Mimic], loss: Loss, noise_db: float | None, name: str
    ) -> dict[Mimic, float]:
        """Each candidate with its best internal noise, and its loss. The best comes first."""
        margins_db = self._each_pair(partial(sweep.margins_db, candidates, ("search", self.seed)), name)
        fits = [fit_noise(own, loss, fixed_db=noise_db) for own in margins_db]
        ranked = sorted(zip(candidates, fits, strict=True), key=lambda pair: pair[1][1])
        return {one.model_copy(update={"internal_noise_db": noise}): value for one, (noise, value) in ranked}

    def judge(self, model: Mimic, runs: int) -> pd.DataFrame:
        memories = [("judge", self.seed, run) for run in range(runs)]
        right = self._each_pair(partial(_answers, CochlearModel(model), memories), "Held-out trials")
        tables = [self.probes.table.assign(run=run, correct=own) for run, own in enumerate(right, 1)]
        return pd.concat(tables, ignore_index=True).assign(listener=model.kind)

    def _each_pair(self, function: Callable[[list[Probe]], np.ndarray], name: str) -> np.ndarray:
        """The function's columns, one for each probe, in the order of the probes."""
        groups = self.probes.by_pair()
        done = map_jobs(function, groups, workers=self.workers, scheduler=self.scheduler)
        columns = np.hstack(list(self.progress(done, name, len(groups))))
        return columns[:, np.argsort([probe.number for group in groups for probe in group])]


def _answers(model: CochlearModel, memories: list[tuple], probes: list[Probe]) -> np.ndarray:
    """Of shape (memories, probes): 1 where the listener that `simulate` uses was right."""

    def is_right(memory: tuple, probe: Probe) -> bool:
        sound, choices, expected = probe.play(memory)
        return (
            model.ear(probe.task, memory=memory, rng=seeded(*memory, probe.number))(sound, choices)
            == expected
        )

    return np.array([[is_right(memory, probe) for probe in probes] for memory in memories], dtype=int)


def _probe_of(word: str | None, probes: Probes) -> Probe:
    """The word to display, whole if people heard it whole."""
    fitting = [probe for probe in probes.probes if word is None or probe.item.casefold() == word.casefold()]
    if not fitting:
        raise EarbenchError(f"The trials have no word '{word}' to display. Try {probes.probes[0].item}.")
    return min(fitting, key=lambda probe: (probe.task.part != "whole", probe.item != "jab"))


def _display(model: Mimic, probe: Probe, seed: int) -> dict[tuple[float, float], Rates]:
    display: dict[tuple[float, float], Rates] = {}
    for snr_db, noise_db_spl in product((10.0, 5.0, 0.0), (70.0, 60.0, 50.0)):
        task = probe.task.model_copy(update={"noise_db_spl": noise_db_spl, "snr_db": snr_db})
        at_levels = Probe(Condition("drt", task, probe.condition.processor), probe.item, len(display))
        sound = at_levels.play(("display", seed)).sound
        start_s, stop_s = max(task.lead_s - 0.1, 0), sound.duration_s - 0.02
        display[noise_db_spl, snr_db] = model.hear(sound, start_s=start_s, stop_s=stop_s)
    return display
