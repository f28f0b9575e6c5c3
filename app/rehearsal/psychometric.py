"""A listener that needs no sound: it is right as often as the paradigm says people are, give or take."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.paradigms import bubbles
from app.paradigms._task import Drawn, Labels
from app.rehearsal import glimpses
from app.running.steps import Answer, DrawnTrial, Step
from app.studies.conditions import Condition
from app.studies.plan import seeded
from auditory.processors import Processor

LISTENER_SD, ITEM_SD = 0.5, 0.4  # in log-odds of knowing the answer
_LAPSE_RATE = 0.005
# Of the variance behind knowing a sentence, that which comes from where its bubbles fell.
_GLIMPSE_SHARE = 0.7


class PsychometricListener:
    """Each one has its own ability. Items are easier or harder for everyone alike."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.ability = rng.normal(0, LISTENER_SD)

    def answer(self, step: Step, trial: DrawnTrial) -> Answer:
        condition = Condition.of_recipe(trial.recipe)
        choices = step.view["choices"]
        right = condition.task.right_choices(trial.recipe["drawn"], trial.expected, choices)
        accuracy = self.accuracy(condition, trial.item, trial.columns, trial.recipe["drawn"])
        is_right = self.rng.random() < accuracy
        rt_s = (
            step.view["answer_from_s"]
            - step.view["onset_s"]
            + self.rng.lognormal(-0.5 if is_right else -0.3, 0.25)
        )
        if step.view.get("typed"):
            return Answer(choices[0]["id"], trial.expected if is_right else "", round(rt_s, 3))
        options = right if is_right else [choice for choice in choices if choice not in right]
        if len(right) > 1:
            # A rating scale runs from sure no to sure yes, and right answers tend to be surer.
            sure = [choice for choice in options if choice in (choices[0], choices[-1])]
            is_sure = self.rng.random() < (accuracy if is_right else 1 - accuracy)
            options = [choice for choice in options if (choice in sure) == is_sure]
        return Answer(options[self.rng.integers(len(options))]["id"], rt_s=round(rt_s, 3))

    def accuracy(self, condition: Condition, item: str, labels: Labels, drawn: Drawn) -> float:
        """Ability, item and processor shift what lies above chance, so a task at chance stays there."""
        accuracy = float(usual_accuracy(condition, labels, self.ability + _ease(item)))
        if isinstance(condition.task, bubbles.Task) and drawn["centres"]:
            return _given_luck(accuracy, chance_of(condition), glimpses.luck(condition.task, drawn))
        return accuracy


@cache
def _ease(item: str) -> float:
    return seeded("item", item).normal(0, ITEM_SD) if item else 0


def chance_of(condition: Condition) -> float:
    return 1 / (condition.task.n_choices or math.inf)


def usual_accuracy(condition: Condition, labels: Labels, shift: ArrayLike = 0.0) -> NDArray[np.float64]:
    """The paradigm's typical accuracy, for listeners and items that lie `shift` log-odds above the average."""
    chance, typical = chance_of(condition), condition.task.typical_accuracy(labels)
    if typical <= chance:
        return np.full(np.shape(shift), typical)
    logit = math.log(typical - chance) - math.log(max(1 - typical, 1e-12))
    return accuracy_at(np.add(logit + _processor_logit(condition.processor), shift), chance)


def accuracy_at(logit: ArrayLike, chance: ArrayLike) -> NDArray[np.float64]:
    """From the log-odds of knowing the answer, with guesses and lapses."""
    known = 0.5 + 0.5 * np.tanh(np.divide(logit, 2))
    return np.add(chance, np.subtract(1, chance) * known * (1 - _LAPSE_RATE))


def logit_for(accuracy: ArrayLike, chance: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `accuracy_at`. It is infinite for what guesses and lapses put out of reach."""
    known = np.subtract(accuracy, chance) / np.subtract(1, chance) / (1 - _LAPSE_RATE)
    with np.errstate(divide="ignore"):
        return 2 * np.arctanh(2 * np.clip(known, 0, 1) - 1)


def _given_luck(accuracy: float, chance: float, luck: float) -> float:
    """Over standard normal luck this averages to `accuracy`, so staircases and `earbench power` still hold."""
    if accuracy <= chance:
        return accuracy
    normal = NormalDist()
    margin = normal.inv_cdf((accuracy - chance) / (1 - chance)) + math.sqrt(_GLIMPSE_SHARE) * luck
    return chance + (1 - chance) * normal.cdf(margin / math.sqrt(1 - _GLIMPSE_SHARE))


def _processor_logit(processor: Processor) -> float:
    """Rough sizes of our own choosing, so that a rehearsal has something to find and a staircase to track."""
    settings = processor.model_dump()
    if "channels" in settings:
        return -((8 / settings["channels"]) ** 1.5)
    if "kernels_per_s" in settings:
        return -200 / settings["kernels_per_s"]
    return 0.0 if settings["kind"] == "intact" else 0.5
