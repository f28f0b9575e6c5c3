"""A simulated listener takes the same steps as a browser, and leaves the same table."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from app.export.trial_table import Row, described, trial_row
from app.rehearsal.psychometric import PsychometricListener
from app.running.course import Course, Design
from app.running.steps import Answer, DrawnTrial, Equipment, Progress, Step
from app.studies.describe import Description
from app.studies.plan import seeded


class Listener(Protocol):
    def answer(self, step: Step, trial: DrawnTrial) -> Answer: ...


LISTENERS: dict[str, Callable[[np.random.Generator], Listener]] = {"psychometric": PsychometricListener}


def simulate_listener(
    design: Design, description: Description, *, kind: str, seed: int, seat: int
) -> list[Row]:
    """The rows of one listener. They depend on nothing but the arguments."""
    study, participant = design.study, f"sim{seed}-{seat + 1:03d}"
    course = Course(design, participant=participant, seat=seat, equipment=Equipment(study.transducer))
    rows = _take(course, LISTENERS[kind](seeded("listener", seed, seat)))
    facts = {
        "study": study.name,
        "study_version": 1,
        "participant": participant,
        "session": 1,
        "listener": kind,
    }
    return list(described(rows, description, **facts, calibrated=False, interrupted=False, excluded=False))


def _take(course: Course, listener: Listener) -> Iterator[Row]:
    progress = Progress()
    while (step := course.step(progress)).kind != "done":
        answer = listener.answer(step, step.trial) if step.trial else Answer(step.view["choices"][0]["id"])
        outcome = course.answer(progress, step, answer)
        if step.trial:
            result = {"response": outcome.response, "correct": outcome.correct, "reversal": outcome.reversal}
            yield trial_row(step.trial) | outcome.columns | result | {"rt_s": answer.rt_s}
