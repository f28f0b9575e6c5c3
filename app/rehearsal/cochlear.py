"""Messing's mimic as a listener: it learns each word in other noise, and picks the nearest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

from app.paradigms import drt
from app.paradigms._speech import WordInNoise, material
from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear, offers_recordings
from app.studies.plan import seeded
from auditory.cochlea.loops import Floats
from auditory.cochlea.matching import Mimic, NoiseAndSnr
from auditory.cochlea.model import NOISE_ALONE_S
from auditory.corpus import Utterance
from auditory.errors import EarbenchError
from auditory.processors import Intact
from auditory.sound import Sound

#: All that templates depend on. The levels, the processor and any cuts of a trial stay unknown to the model.
_KNOWN = {"material", "masker", "masker_material", "lead_s", "tail_s"}
_RAMP_S = 0.001


@dataclass(frozen=True)
class Frame:
    """How a trial is laid out in time, whichever of its words is played."""

    task: WordInNoise
    word_s: float
    boundary_s: float | None  # counted from the word's start

    def span_s(self, mimic: Mimic) -> dict[str, float]:
        """What is compared: what lies around the boundary, or without one the whole word."""
        start_s, stop_s = self.task.lead_s, self.task.lead_s + self.word_s
        if self.boundary_s is not None:
            boundary_s = self.task.lead_s + self.boundary_s
            start_s = max(boundary_s - mimic.before_s, 0)
            stop_s = min(boundary_s + mimic.after_s + _RAMP_S, stop_s)
        return {"start_s": start_s, "stop_s": stop_s}

    def lesson(self, word: Utterance, levels: NoiseAndSnr, memory: tuple) -> Sound:
        """The whole, unprocessed word in noise of its own, which no trial has."""
        noise_db_spl, snr_db = map(float, levels)
        task = self.task.model_copy(update={"noise_db_spl": noise_db_spl, "snr_db": snr_db})
        seed = int(seeded(*memory, "template", word.name, noise_db_spl, snr_db).integers(2**53))
        return task.in_noise(task.levelled(word.sound), word_s=self.word_s, seed=seed, mix=Intact())


def recall(task: WordInNoise, sound: Sound, choices: Sequence[str]) -> tuple[Frame, tuple[Utterance, ...]]:
    """A trial's frame, and every recording of its choices."""
    corpus = material(task.material).values()
    words = tuple(sorted((word for word in corpus if word.text in choices), key=lambda word: word.text))
    boundaries_s = [word.boundary_s for word in words if word.boundary_s is not None]
    # What lies around the boundary tells words apart only if they differ before it.
    onsets = {re.split("[aeiou]", word.text.casefold())[0] for word in words}
    aligned = isinstance(task, drt.Task) and len(boundaries_s) == len(onsets) == len(words)
    known = _with_only(type(task), **task.model_dump(include=_KNOWN))
    word_s = sound.duration_s - task.lead_s - task.tail_s
    return Frame(known, word_s, fmean(boundaries_s) if aligned else None), words


@lru_cache(maxsize=64)
def _with_only(paradigm: type[WordInNoise], **settings: object) -> WordInNoise:
    return paradigm.model_validate(settings)


@lru_cache(maxsize=1024)
def _templates(mimic: Mimic, frame: Frame, word: Utterance, memory: tuple) -> Floats:
    lessons = (frame.lesson(word, levels, memory) for levels in mimic.templates)
    return np.array([mimic.hear(lesson, **frame.span_s(mimic)).level_db for lesson in lessons])


@dataclass(frozen=True)
class CochlearModel:
    mimic: Mimic

    @property
    def name(self) -> str:
        return self.mimic.kind

    def check(self, task: Paradigm, view: View) -> None:
        if not (isinstance(task, WordInNoise) and offers_recordings(task, view)):
            raise EarbenchError("it only chooses among recorded words in noise, as in drt and closed_set.")
        if self.mimic.kind == "cochlea-closed" and (task.masker == "none" or task.lead_s < NOISE_ALONE_S):
            fault = "there is no masker" if task.masker == "none" else f"lead_s is {task.lead_s:g}"
            raise EarbenchError(
                f"the efferent loop needs {NOISE_ALONE_S} s of noise before the word, and {fault}."
            )

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        assert isinstance(task, WordInNoise)

        def hear(sound: Sound, choices: list[str]) -> str:
            frame, words = recall(task, sound, choices)
            heard = self.mimic.hear(sound, **frame.span_s(self.mimic)).level_db
            templates = np.array([_templates(self.mimic, frame, word, memory) for word in words])
            return words[self.mimic.choose(heard, templates, rng)].text

        return hear
