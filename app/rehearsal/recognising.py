"""Mandel's listener: a speech recogniser that may only answer with one of the trial's choices."""

from functools import cache

import numpy as np

from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear, offers_recordings, recordings
from auditory.corpus import SPEECH_RATE_HZ, Utterance
from auditory.errors import EarbenchError
from auditory.recogniser import Recogniser
from auditory.sound import Sound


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
        if not offers_recordings(task, view):
            raise EarbenchError("it only chooses among spoken words or sentences, as in drt and bubbles.")
        _recogniser(recordings(task))

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        return _recogniser(recordings(task)).choose
