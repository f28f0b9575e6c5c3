"""Recordings by name, and one word in noise: the sound of every word-identification task."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from app.folders import recordings_folder
from app.paradigms._task import Choice, Labels, LevelDbSpl, Mix, Paradigm, RatioDb
from auditory import noise
from auditory.corpus import BUNDLED, MANIFEST, SPEECH_RATE_HZ, Corpus, load_corpus
from auditory.errors import EarbenchError
from auditory.sound import Sound

MATERIAL_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
MAX_CHOICES = 60


def material(name: str) -> Corpus:
    """A set of recordings: one that ships with Earbench, or the lab's own."""
    return load_corpus(_folder(name))


def _folder(name: str) -> Path:
    if name in bundled_folders():
        return bundled_folders()[name]
    if MATERIAL_NAME.fullmatch(name) and (recordings_folder() / name / MANIFEST).is_file():
        return recordings_folder() / name
    raise EarbenchError(f"there are no recordings named {name!r}; choose from {', '.join(material_names())}")


def material_names() -> list[str]:
    return [
        *bundled_folders(),
        *sorted(path.parent.name for path in recordings_folder().glob(f"[!.]*/{MANIFEST}")),
    ]


@cache
def bundled_folders() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(BUNDLED.glob(f"*/{MANIFEST}"))}


def _existing(name: str) -> str:
    material(name)
    return name


Material = Annotated[str, AfterValidator(_existing), Field(json_schema_extra={"format": "material"})]


def labelled_items(name: str, *labels: str) -> Mapping[str, Labels]:
    """Each recording of a set, with those of the labels that its manifest has."""
    return {
        item: {label: utterance.labels[label] for label in labels if label in utterance.labels}
        for item, utterance in material(name).items()
    }


def longest_s(name: str, items: Iterable[str]) -> float:
    corpus = material(name)
    return max(corpus[item].sound.duration_s for item in items)


def text_choices(texts: Sequence[str]) -> list[Choice]:
    """Written choices, with the keys 1 to 9 where those are enough."""
    if not 2 <= len(set(texts)) == len(texts) <= MAX_CHOICES:
        raise EarbenchError(
            f"a trial needs 2 to {MAX_CHOICES} different choices, and would have {len(texts)}"
        )
    if len(texts) > 9:
        return [{"id": text, "label": text} for text in texts]
    return [{"id": text, "label": text, "key": str(number)} for number, text in enumerate(texts, 1)]


def pairs(name: str) -> dict[str, str]:
    """Each recording's partner, by the manifest's `pair` column."""
    return _partners(_folder(name))


@cache
def _partners(folder: Path) -> dict[str, str]:
    members: dict[str, list[str]] = {}
    for item, utterance in load_corpus(folder).items():
        members.setdefault(utterance.labels.get("pair", ""), []).append(item)
    if "" in members or any(len(pair) != 2 for pair in members.values()):
        raise EarbenchError(f"the recordings named {folder.name!r} do not come in pairs")
    return {one: other for pair in members.values() for one, other in (pair, pair[::-1])}


class WordInNoise(Paradigm):
    """The noise keeps its level and the speech is scaled."""

    reported: ClassVar[tuple[str, ...]] = ("snr_db", "noise_db_spl")

    material: Material = Field("rhyme", description="The recorded words")
    masker: Literal["speech_shaped", "white", "babble", "none"] = Field(
        "speech_shaped", description="The noise"
    )
    masker_material: Material = Field(
        "sentences", description="The speech that babble and the spectrum come from"
    )
    noise_db_spl: LevelDbSpl = Field(60, description="The noise's level")
    snr_db: RatioDb = Field(5, description="The word's level above noise_db_spl, with or without noise")
    lead_s: float = Field(0.35, ge=0.02, le=5, description="Noise alone, before the word")
    tail_s: float = Field(0.1, ge=0.02, le=5, description="Noise alone, after the word")

    def levelled(self, word: Sound) -> Sound:
        return word.at_active_level(self.noise_db_spl + self.snr_db)

    def in_noise(self, word: Sound, *, word_s: float, seed: int, mix: Mix) -> Sound:
        """`word_s` is the length of the longest word on offer, so that the sound's length gives nothing away."""
        duration_s = self.lead_s + word_s + self.tail_s
        target = word.placed(at_s=self.lead_s, duration_s=duration_s)
        if self.masker == "none":
            return mix(target).ramped()
        rng, corpus = np.random.default_rng(seed), material(self.masker_material)
        if self.masker == "white":
            masker = noise.white_noise(duration_s, SPEECH_RATE_HZ, rng)
        elif self.masker == "babble":
            masker = noise.babble(duration_s, rng, corpus=corpus)
        else:
            masker = noise.speech_shaped_noise(duration_s, SPEECH_RATE_HZ, rng, corpus=corpus)
        return mix(target, masker.at_level(self.noise_db_spl)).ramped()
