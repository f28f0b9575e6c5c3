"""Which of these words? With sets of six rhyming words, it is the Modified Rhyme Test (House and others 1965)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from app.paradigms._speech import MAX_CHOICES, Material, WordInNoise, labelled_items, material, text_choices
from app.paradigms._task import Drawn, Labels, Mix, Trial, Turn
from auditory.corpus import Utterance, load_corpus
from auditory.errors import EarbenchError
from auditory.sound import Sound


@dataclass(frozen=True)
class _Set:
    texts: list[str]  # each once, however many voices say it
    longest_s: float


@lru_cache(maxsize=32)
def _sets_in(folder: Path, label: str) -> dict[str, _Set]:
    """By their value of the label. Recordings without it make one set."""
    members: dict[str, list[Utterance]] = {}
    for word in load_corpus(folder).values():
        members.setdefault(word.labels.get(label, ""), []).append(word)
    return {
        name: _Set(list(dict.fromkeys(w.text for w in words)), max(w.sound.duration_s for w in words))
        for name, words in members.items()
    }


class Task(WordInNoise):
    text: ClassVar = {
        "title": "Which word?",
        "instructions": "Several words appear on the screen. Then you hear one of them.\n\n"
        "Choose the word that you heard. If you are not sure, guess.",
        "question": "Which word did you hear?",
    }
    method: ClassVar = (
        "Listeners identified a word of the material {material} ({processing}) from a closed set of written "
        "choices. It was played at {snr_db} dB relative to {noise_db_spl} dB SPL, the level of any masker ({masker})."
    )

    material: Material = Field("cvcv", description="The recorded words or sentences")
    among: Literal["set", "all"] = Field(
        "set", description="Choices come from the word's set, if the material has sets, or from all of it"
    )
    choices: int = Field(
        0,
        ge=0,
        le=MAX_CHOICES,
        description="Offer this many, with the wrong ones drawn at random; 0 offers all",
    )
    shuffled: bool = Field(False, description="Shuffle the choices, instead of keeping the table's order")
    preview_s: float = Field(1, ge=0, le=30, description="How long the choices are shown before the sound")
    pause_s: float = Field(1.1, ge=0.1, le=30, description="From an answer to the next sound")

    @property
    def _label(self) -> str:
        return "set" if self.among == "set" else ""

    def _sets(self) -> dict[str, _Set]:
        return _sets_in(next(iter(material(self.material).values())).path.parent, self._label)

    @property
    def n_choices(self) -> int:
        sizes = {len(found.texts) for found in self._sets().values()}
        if self.choices > min(sizes):
            raise EarbenchError(
                f"choices is {self.choices}, but a set of {self.material} has only {min(sizes)} words"
            )
        if not self.choices and (len(sizes) > 1 or min(sizes) > MAX_CHOICES):
            raise EarbenchError(
                f"{self.material} would offer {' or '.join(map(str, sorted(sizes)))} words. Every trial needs the "
                f"same number, so set choices to at most {min(*sizes, MAX_CHOICES)}"
            )
        return self.choices or min(sizes)

    def items(self) -> Mapping[str, Labels]:
        return labelled_items(self.material, "set")

    def draw(self, turn: Turn) -> Trial:
        word = material(self.material)[turn.item]
        own = self._sets()[word.labels.get(self._label, "")]
        others = [text for text in own.texts if text != word.text]
        offered = {
            word.text,
            *(others[n] for n in turn.rng.choice(len(others), self.n_choices - 1, replace=False)),
        }
        texts = [text for text in own.texts if text in offered]
        if self.shuffled:
            turn.rng.shuffle(texts)
        return Trial(
            {"word": turn.item, "word_s": own.longest_s, "seed": turn.seed()},
            word.text,
            {
                "choices": text_choices(texts),
                "show_from_s": -self.preview_s,
                "onset_s": self.lead_s,
                "answer_from_s": self.lead_s,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        word = self.levelled(material(self.material)[drawn["word"]].sound)
        return self.in_noise(word, word_s=drawn["word_s"], seed=drawn["seed"], mix=mix)

    def typical_accuracy(self, labels: Labels) -> float:
        snr_db = 10 if self.masker == "none" else self.snr_db
        return 1 - (1 - 1 / self.n_choices) / (1 + math.exp(0.25 * (snr_db + 6)))
