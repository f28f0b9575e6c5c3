"""Messing's mimic as a listener: it learns each word in other noise, and picks the nearest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

from app.paradigms._speech import WordInNoise, longest_s, material
from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear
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
class Vocabulary:
    """The choices of a trial, as the model knows them before it hears anything."""

    task: WordInNoise
    words: tuple[Utterance, ...]

    @classmethod
    def of(cls, task: WordInNoise, choices: Sequence[str]) -> "Vocabulary":
        corpus = material(task.material).values()
        words = sorted((word for word in corpus if word.text in choices), key=lambda word: word.text)
        return cls(_with_only(type(task), **task.model_dump(include=_KNOWN)), tuple(words))

    @property
    def word_s(self) -> float:
        return longest_s(self.task.material, [word.name for word in self.words])

    def span_s(self, mimic: Mimic) -> dict[str, float]:
        """What is compared: the same for all the words, and all of them where a boundary is unknown."""
        start_s, stop_s = self.task.lead_s, self.task.lead_s + self.word_s
        boundaries_s = [word.boundary_s for word in self.words if word.boundary_s is not None]
        if len(boundaries_s) == len(self.words):
            boundary_s = self.task.lead_s + fmean(boundaries_s)
            start_s = max(boundary_s - mimic.before_s, 0)
            stop_s = min(boundary_s + mimic.after_s + _RAMP_S, stop_s)
        return {"start_s": start_s, "stop_s": stop_s}

    def lesson(self, word: Utterance, levels: NoiseAndSnr, memory: tuple) -> Sound:
        """The whole, unprocessed word in noise of its own, which no trial has."""
        noise_db_spl, snr_db = map(float, levels)
        task = self.task.model_copy(update={"noise_db_spl": noise_db_spl, "snr_db": snr_db})
        seed = int(seeded(*memory, "template", word.name, noise_db_spl, snr_db).integers(2**53))
        return task.in_noise(task.levelled(word.sound), word_s=self.word_s, seed=seed, mix=Intact())


@lru_cache(maxsize=64)
def _with_only(paradigm: type[WordInNoise], **settings: object) -> WordInNoise:
    return paradigm.model_validate(settings)


@lru_cache(maxsize=512)
def _templates(mimic: Mimic, vocabulary: Vocabulary, memory: tuple) -> Floats:
    span_s = vocabulary.span_s(mimic)
    return np.array(
        [
            [
                mimic.hear(vocabulary.lesson(word, levels, memory), **span_s).level_db
                for levels in mimic.templates
            ]
            for word in vocabulary.words
        ]
    )


@dataclass(frozen=True)
class CochlearModel:
    mimic: Mimic

    @property
    def name(self) -> str:
        return self.mimic.kind

    def check(self, task: Paradigm, view: View) -> None:
        if not isinstance(task, WordInNoise) or view.get("typed"):
            raise EarbenchError("it only chooses among recorded words in noise, as in drt.")
        counts = Counter(word.text for word in material(task.material).values())
        for text in [*counts, *(choice["id"] for choice in view["choices"])]:
            if counts[text] != 1:
                raise EarbenchError(
                    f"a template needs one recording of '{text}', and there are {counts[text]}."
                )
        if self.mimic.kind == "cochlea-closed" and (task.masker == "none" or task.lead_s < NOISE_ALONE_S):
            fault = "there is no masker" if task.masker == "none" else f"lead_s is {task.lead_s:g}"
            raise EarbenchError(
                f"the efferent loop needs {NOISE_ALONE_S} s of noise before the word, and {fault}."
            )

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        assert isinstance(task, WordInNoise)

        def hear(sound: Sound, choices: list[str]) -> str:
            vocabulary = Vocabulary.of(task, choices)
            heard = self.mimic.hear(sound, **vocabulary.span_s(self.mimic)).level_db
            return vocabulary.words[
                self.mimic.choose(heard, _templates(self.mimic, vocabulary, memory), rng)
            ].text

        return hear
