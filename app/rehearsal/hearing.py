"""Listeners that hear. A model gets a trial's sound and its choices, and nothing else of the trial."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from app.export.trial_table import Row
from app.paradigms._speech import material
from app.paradigms._task import Paradigm, Turn, View
from app.running.delivery import sha256
from app.running.steps import Answer, DrawnTrial, Step
from app.studies.conditions import Condition, all_factors, condition_of, crossing
from app.studies.plan import seeded
from app.studies.schema import Study, TaskBlock
from auditory.corpus import Utterance
from auditory.errors import EarbenchError
from auditory.files import wav_bytes
from auditory.sound import Sound

#: From a sound and the choices to one of them, or to None for a guess. A typed answer has no choices.
Hear = Callable[[Sound, list[str]], str | None]


class Model(Protocol):
    """One kind of machine listener. It travels to other processes, so it holds nothing heavy."""

    @property
    def name(self) -> str: ...

    def check(self, task: Paradigm, view: View) -> None:
        """Raise if trials of this condition, which look like this one, are beyond the model."""

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        """For one trial. `memory` seeds what the listener knew beforehand, and `rng` is the trial's own."""


class HearingListener:
    """Its answer to a trial doesn't depend on the trials before, so any process can give it."""

    def __init__(self, model: Model, *, seed: int, seat: int) -> None:
        self.model, self.memory = model, ("listener", seed, seat)
        #: By trial number, the columns that identify what was heard.
        self.heard: dict[int, Row] = {}

    def answer(self, step: Step, trial: DrawnTrial) -> Answer:
        condition = Condition.of_recipe(trial.recipe)
        sound = condition.render(trial.recipe["drawn"])
        # A model's ear cannot be hurt, so it also hears what no WAV file could hold.
        file = wav_bytes(sound) if sound.peak < 1 else sound.samples.tobytes()
        self.heard[trial.number] = {"audio_sha256": sha256(file), "rate_hz": sound.rate_hz}

        choices = [choice["id"] for choice in step.view["choices"]]
        typed = step.view.get("typed")
        rng = seeded(*self.memory, trial.number)
        hear = self.model.ear(without_answer(condition.task), memory=self.memory, rng=rng)
        response = hear(sound, [] if typed else list(choices))
        if response is None:
            return Answer(choices[0], "") if typed else Answer(choices[rng.integers(len(choices))])
        if not isinstance(response, str) or not (typed or response in choices):
            wanted = "text" if typed else f"one of {choices}"
            raise EarbenchError(
                f"The listener {self.model.name} answered {repr(response)[:80]}. It must return {wanted}, "
                "or None for a guess."
            )
        return Answer(choices[0], str(response)) if typed else Answer(str(response))


def without_answer(task: Paradigm) -> Paradigm:
    """The settings, with those that decide the right answer set to the same level on every trial."""
    return task.model_copy(update={name: levels[0] for name, levels in task.crossed.items()})


def recordings(task: Paradigm) -> tuple[Utterance, ...]:
    name = getattr(task, "material", None)
    return tuple(material(name).values()) if name else ()


def offers_recordings(task: Paradigm, view: View) -> bool:
    """Whether every choice is the text of one of the task's recordings."""
    spoken = {utterance.text for utterance in recordings(task)}
    return not view.get("typed") and all(choice["id"] in spoken for choice in view["choices"])


def require_able(model: Model, study: Study) -> None:
    """Refuse, before any work, a study with a condition that the model cannot do."""
    for block in study.tasks:
        try:
            for task in _conditions(study, block):
                view = task.draw(Turn(next(iter(task.items())), 0, seeded("check"), block.text)).view
                if any("picture" in cue for cue in view.get("cues", [])):
                    raise EarbenchError("its answers depend on pictures, and a model gets only the sound.")
                model.check(task, view)
        except EarbenchError as error:
            raise EarbenchError(f"{model.name} cannot take the block '{block.name}': {error}") from error


def _conditions(study: Study, block: TaskBlock) -> Iterator[Paradigm]:
    factors = all_factors(study, block)
    if block.track:
        factors[block.track.setting] = [block.track.easiest, block.track.hardest]
    for levels in crossing(factors):
        yield condition_of(study, block, levels).task
        if block.practice:
            yield condition_of(study, block, levels | block.practice_settings).task
