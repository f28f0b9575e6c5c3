"""Mandel's listener: a speech recogniser that may only answer with one of the trial's choices."""

from functools import cache

import numpy as np

from app.paradigms._speech import material
from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear
from auditory.corpus import SPEECH_RATE_HZ, Utterance
from auditory.errors import EarbenchError
from auditory.recogniser import Recogniser
from auditory.sound import Sound


def _utterances(task: Paradigm) -> tuple[Utterance, ...]:
    name = getattr(task, "material", None)
    return tuple(material(name).values()) if name else ()


@cache
def _recogniser(utterances: tuple[Utterance, ...]) -> Recogniser:
    """One that has been shown to know every word of the recordings."""
    phonemes = {
        utterance.text: utterance.labels["phonemes"]
        for utterance in utterances
        if utterance.labels.get("phonemes") and " " not in utterance.text
    }
    recogniser = Recogniser(phonemes)
    recogniser.choose(Sound.silence(0.1, SPEECH_RATE_HZ), [utterance.text for utterance in utterances])
    return recogniser


class RecogniserModel:
    name = "recogniser"

    def check(self, task: Paradigm, view: View) -> None:
        spoken = {utterance.text for utterance in _utterances(task)}
        if view.get("typed") or any(choice["id"] not in spoken for choice in view["choices"]):
            raise EarbenchError("it only chooses among spoken words or sentences, as in drt and bubbles.")
        _recogniser(_utterances(task))

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        return _recogniser(_utterances(task)).choose
