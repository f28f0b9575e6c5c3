"""Learn which drawing goes with which of two nonsense words (Montazeri, experiments 3-2 and 3-3)."""

import math
from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.paradigms._drawings import drawing_pair
from app.paradigms._speech import Material, labelled_items, longest_s, material, pairs
from app.paradigms._task import Cue, Drawn, Labels, LevelDbSpl, Mix, Paradigm, RatioDb, Trial, Turn
from auditory.corpus import SPEECH_RATE_HZ
from auditory.noise import speech_excerpt
from auditory.sound import Sound, concatenate

SIDES = {"left": "ArrowLeft", "right": "ArrowRight"}


class Task(Paradigm):
    text: ClassVar = {
        "title": "Words and drawings",
        "instructions": "You will hear two made-up words, in turn. Each has its own drawing. "
        "Another voice may be talking at the same time.\n\n"
        "Then both drawings appear and you hear one of the words again. Choose its drawing.",
        "question": "Which drawing goes with that word?",
        "left": "Left drawing",
        "right": "Right drawing",
    }
    method: ClassVar = (
        "Two nonsense words alternated {repeats} times at {level_db_spl} dB SPL ({processing}), each with its own "
        "novel drawing, with {exposure} speech maskers at {snr_db} dB SNR. One was then played with a "
        "{congruency} masker, and listeners chose its drawing."
    )
    reported: ClassVar = ("snr_db", "exposure", "congruency", "repeats", "processing")

    material: Material = Field("cvcv", description="The recorded pairs of words")
    masker_material: Material = Field("sentences", description="The speech that maskers are cut from")
    exposure: Literal["quiet", "single", "multiple"] = Field(
        "multiple", description="No masker, one frozen masker, or a new one for each repeat"
    )
    congruency: Literal["congruent", "incongruent"] = Field(
        "congruent", description="Test with a masker from the exposure, or with a new one"
    )
    repeats: int = Field(5, ge=1, le=20, description="How often each word is played")
    level_db_spl: LevelDbSpl = Field(62, description="The words' level")
    snr_db: RatioDb = Field(0, description="The words' level above the maskers'")
    gap_s: float = Field(0.25, ge=0, le=5, description="Silence between words")
    test_gap_s: float = Field(1.2, ge=0.5, le=10, description="More silence before the test word")

    def items(self) -> Mapping[str, Labels]:
        return labelled_items(self.material, "pair")

    def draw(self, turn: Turn) -> Trial:
        words = [turn.item, pairs(self.material)[turn.item]]
        pictures = drawing_pair(turn.rng)
        order = turn.rng.permutation(2).tolist()
        heard = [
            turn.seed() for _ in range({"quiet": 0, "single": 1, "multiple": self.repeats}[self.exposure])
        ]
        congruent = heard[turn.rng.integers(len(heard))] if heard else None
        test = congruent if self.congruency == "congruent" else turn.seed()

        word_s = longest_s(self.material, words)
        slot_s = word_s + Sound.silence(self.gap_s, SPEECH_RATE_HZ).duration_s  # in whole frames
        cues: list[Cue] = [
            {"at_s": n * slot_s, "until_s": n * slot_s + word_s, "picture": pictures[order[n % 2]]}
            for n in range(2 * self.repeats)
        ]
        onset_s = len(cues) * slot_s + self.test_gap_s
        return Trial(
            {"words": [words[n] for n in order], "tested": turn.item, "maskers": heard, "test_masker": test},
            list(SIDES)[turn.side],
            {
                "choices": [
                    {
                        "id": side,
                        "label": turn.text[side],
                        "key": key,
                        "picture": pictures[place != turn.side],
                    }
                    for place, (side, key) in enumerate(SIDES.items())
                ],
                "cues": cues,
                "show_from_s": onset_s - 0.6 * self.test_gap_s,
                "onset_s": onset_s,
                "answer_from_s": onset_s + word_s,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        word_s = longest_s(self.material, drawn["words"])

        def spoken(word: str, masker_seed: int | None) -> Sound:
            target = material(self.material)[word].sound.at_active_level(self.level_db_spl)
            masker = None
            if masker_seed is not None:
                rng, corpus = np.random.default_rng(masker_seed), material(self.masker_material)
                masker = (
                    speech_excerpt(word_s, rng, corpus=corpus)
                    .ramped()
                    .at_level(self.level_db_spl - self.snr_db)
                )
            return mix(target.placed(at_s=0, duration_s=word_s), masker).ramped(0.002)

        # Both words meet the same maskers, or the masker alone would tell them apart.
        maskers = drawn["maskers"] or [None]
        gap = Sound.silence(self.gap_s, SPEECH_RATE_HZ)
        rounds = [part for seed in maskers for word in drawn["words"] for part in (spoken(word, seed), gap)]
        wait = Sound.silence(self.test_gap_s, SPEECH_RATE_HZ)
        test = spoken(drawn["tested"], drawn["test_masker"])
        return concatenate([*rounds * (self.repeats // len(maskers)), wait, test])

    def typical_accuracy(self, labels: Labels) -> float:
        # A new masker hurts after quiet and single exposures, and not after multiple ones.
        congruent, incongruent = {"quiet": (4.0, 0.5), "single": (1.7, 0.0), "multiple": (0.9, 0.9)}[
            self.exposure
        ]
        logit = congruent if self.congruency == "congruent" else incongruent
        logit += 0.06 * (self.repeats - 5) + 0.2 * self.snr_db
        return 0.5 + 0.5 / (1 + math.exp(-logit))
