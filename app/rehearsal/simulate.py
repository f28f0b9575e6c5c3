"""A simulated listener takes the same steps as a browser, and leaves the same table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, product
from typing import TYPE_CHECKING, Any, Protocol

from analysis.parallel import map_jobs, thread_pools
from app.export.trial_table import Row, described, table_columns, trial_row
from app.rehearsal.hearing import Hear, HearingListener, Model, require_able
from app.rehearsal.kinds import PSYCHOMETRIC, model_of
from app.rehearsal.psychometric import PsychometricListener
from app.running.course import Course, Design
from app.running.steps import Answer, DrawnTrial, Equipment, Progress, Step
from app.studies.describe import describe
from app.studies.plan import seeded, trial_counts
from app.studies.reading import load_study
from app.studies.schema import Study
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    import pandas as pd

# About as many trials as take the second or two that a process needs to start.
_SILENT_TRIALS_PER_WORKER, _HEARD_TRIALS_PER_WORKER = 15_000, 400
_SILENT_TRIALS_PER_JOB = 2000


class Listener(Protocol):
    def answer(self, step: Step, trial: DrawnTrial) -> Answer: ...


def simulate(
    study: Study | str,
    listener: str | Hear = PSYCHOMETRIC,
    *,
    listeners: int = 1,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> "pd.DataFrame":
    """The trial table of simulated listeners who take a study: a preset, a file or a `Study`.

    `listener` is a kind, `file.py:function`, `module:function`, or a function from a sound and the choices
    to a choice. A function stays in this process unless `workers` or `scheduler` is given.
    """
    import pandas as pd

    study = study if isinstance(study, Study) else load_study(str(study))
    simulation = Simulation(study, model_of(listener, settings or {}), listeners=listeners, seed=seed)
    rows = simulation.rows(workers=workers or (1 if callable(listener) else None), scheduler=scheduler)
    table = pd.DataFrame(rows, columns=simulation.columns)
    flags = [name for name, cells in table.items() if pd.api.types.infer_dtype(cells) == "boolean"]
    return table.astype({name: float if table[name].hasnans else int for name in flags})


class Simulation:
    """Listeners of one kind in one study. Without a model they are psychometric, and no sound is made."""

    def __init__(self, study: Study, model: Model | None, *, listeners: int, seed: int) -> None:
        if listeners < 1:
            raise EarbenchError(f"A simulation needs at least one listener, not {listeners}.")
        if model:
            require_able(model, study)
        self.study, self.model, self.listeners, self.seed = study, model, listeners, seed
        self.description = describe(study)
        self.columns = table_columns([self.description])
        #: With staircases it is an estimate.
        self.trial_count = listeners * sum(trial_counts(study))

    def rows(self, *, workers: int | None = None, scheduler: str | None = None) -> Iterator[Row]:
        """The same rows in the same order, however the work is split."""
        for seat, rows in enumerate(self._sittings(workers, scheduler)):
            yield from described(
                rows,
                self.description,
                study=self.study.name,
                study_version=1,
                participant=_participant(self.seed, seat),
                session=1,
                listener=self.model.name if self.model else PSYCHOMETRIC,
                calibrated=False,
                interrupted=False,
                excluded=False,
            )

    def _sittings(self, workers: int | None, scheduler: str | None) -> Iterator[Iterator[Row]]:
        per_worker = _HEARD_TRIALS_PER_WORKER if self.model else _SILENT_TRIALS_PER_WORKER
        if workers is None:
            workers = max(self.trial_count // per_worker, 1)
            if workers > 1 and not scheduler:
                from joblib import cpu_count

                workers = min(workers, cpu_count())
        shares = self._shares(workers)
        if not scheduler and min(workers, self.listeners * shares) == 1:
            design = Design(self.study)
            yield from (self._sit(design, seat) for seat in range(self.listeners))
            return
        together = (
            1 if self.model else -(-_SILENT_TRIALS_PER_JOB * self.listeners // max(self.trial_count, 1))
        )
        seats = [
            range(self.listeners)[first : first + together] for first in range(0, self.listeners, together)
        ]
        done = map_jobs(
            partial(self._job, shares), product(seats, range(shares)), workers=workers, scheduler=scheduler
        )
        while parts := list(islice(done, shares)):
            for shared in zip(*parts, strict=True):
                yield iter(sorted(chain(*shared), key=lambda row: row["trial"]))

    def _shares(self, workers: int) -> int:
        """Where no trial depends on an answer, idle workers can each hear a share of one listener's trials."""
        if not self.model or any(block.track or block.pass_mark for block in self.study.tasks):
            return 1
        return max(workers // self.listeners, 1)

    def _job(self, shares: int, job: tuple[range, int]) -> list[list[Row]]:
        design, (seats, share) = Design(self.study), job
        return [list(self._sit(design, seat, share, shares)) for seat in seats]

    def _sit(self, design: Design, seat: int, share: int = 0, shares: int = 1) -> Iterator[Row]:
        equipment = Equipment(self.study.transducer)
        course = Course(design, participant=_participant(self.seed, seat), seat=seat, equipment=equipment)
        if not self.model:
            yield from _take(course, PsychometricListener(seeded("listener", self.seed, seat)))
            return
        listener = HearingListener(self.model, seed=self.seed, seat=seat)
        with thread_pools().limit(limits=1):  # as in a worker, so that sums come out the same
            for row in _take(course, _Share(listener, share, shares)):
                if heard := listener.heard.pop(row["trial"], None):
                    yield row | heard


@dataclass(frozen=True)
class _Share:
    """Hears one trial in `count`, and hurries through the others."""

    listener: HearingListener
    number: int
    count: int

    def answer(self, step: Step, trial: DrawnTrial) -> Answer:
        if trial.number % self.count == self.number:
            return self.listener.answer(step, trial)
        return Answer(step.view["choices"][0]["id"], "" if step.view.get("typed") else None)


def _participant(seed: int, seat: int) -> str:
    return f"sim{seed}-{seat + 1:03d}"


def _take(course: Course, listener: Listener) -> Iterator[Row]:
    progress = Progress()
    while (step := course.step(progress)).kind != "done":
        answer = listener.answer(step, step.trial) if step.trial else Answer(step.view["choices"][0]["id"])
        outcome = course.answer(progress, step, answer)
        if step.trial:
            result = {"response": outcome.response, "correct": outcome.correct, "reversal": outcome.reversal}
            yield trial_row(step.trial) | outcome.columns | result | {"rt_s": answer.rt_s}
