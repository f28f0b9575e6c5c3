"""The Diagnostic Rhyme Test: which of two words that differ in one feature? (Voiers; Messing, chapters 3 and 7)"""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import Field

from app.paradigms._speech import WordInNoise, labelled_items, longest_s, material, pairs
from app.paradigms._task import Drawn, Labels, Mix, Trial, Turn, View
from auditory.errors import EarbenchError
from auditory.sound import Sound

_CUT_RAMP_S = 0.005
_TYPICAL_LOGIT_BY_FEATURE = {"nasality": 0.9, "sibilation": 0.5, "sustention": -0.5, "graveness": -0.5}


class Task(WordInNoise):
    text: ClassVar = {
        "title": "Which word?",
        "instructions": "Two words appear on the screen. Then you hear one of them, in noise.\n\n"
        "Choose the word that you heard, as quickly as you can. If you are not sure, guess.",
        "question": "Which word did you hear?",
    }
    method: ClassVar = (
        "In the Diagnostic Rhyme Test, a pair of words appeared {preview_s} s before one of them ({part}, "
        "{processing}) was played in {masker} noise of {noise_db_spl} dB SPL at {snr_db} dB SNR."
    )
    reported: ClassVar = ("snr_db", "noise_db_spl", "part")

    part: Literal["whole", "consonant", "rest"] = Field(
        "whole", description="The whole word, or what lies before or after its consonant-vowel boundary"
    )
    paced: bool = Field(True, description="Go on without an answer once it is overdue")
    preview_s: float = Field(1, ge=0, le=10, description="How long the pair is shown before the sound")
    answer_within_s: float = Field(1, ge=0.2, le=60, description="When paced: time to answer after the word")
    period_s: float = Field(2.75, ge=0, le=60, description="When paced: the least time from word to word")
    pause_s: float = Field(1.1, ge=0.1, le=30, description="From an answer to the next sound")

    def items(self) -> Mapping[str, Labels]:
        return labelled_items(self.material, "pair", "feature", "quadrant", "attribute")

    def draw(self, turn: Turn) -> Trial:
        words, corpus = [turn.item, pairs(self.material)[turn.item]], material(self.material)
        word_s = longest_s(self.material, words)
        view: View = {
            "choices": [
                {"id": corpus[word].text, "label": corpus[word].text, "key": key}
                for word, key in zip(
                    words[::-1] if turn.side else words, ("ArrowLeft", "ArrowRight"), strict=True
                )
            ],
            "show_from_s": -self.preview_s,
            "onset_s": self.lead_s,
            "answer_from_s": self.lead_s,
        }
        if self.paced:
            view["deadline_s"] = self.lead_s + word_s + self.answer_within_s
            view["period_s"] = self.period_s
        return Trial({"word": turn.item, "word_s": word_s, "seed": turn.seed()}, corpus[turn.item].text, view)

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        utterance = material(self.material)[drawn["word"]]
        word = self.levelled(utterance.sound)
        if self.part != "whole":
            if utterance.boundary_s is None:
                raise EarbenchError(f"{utterance.name!r} has no boundary_s, so part must be whole")
            start_s, stop_s = (
                (0, utterance.boundary_s) if self.part == "consonant" else (utterance.boundary_s, 60)
            )
            word = (
                word.cut(start_s, stop_s).ramped(_CUT_RAMP_S).placed(at_s=start_s, duration_s=word.duration_s)
            )
        return self.in_noise(word, word_s=drawn["word_s"], seed=drawn["seed"], mix=mix)

    def fixed_effects(self, terms: Sequence[str]) -> str:
        """Features may differ in how they bear each factor; higher interactions would be hundreds of columns."""
        if "feature" not in next(iter(material(self.material).values())).labels:
            return super().fixed_effects(terms)
        return " + ".join(f"feature * {term}" for term in terms) or "feature"

    def typical_accuracy(self, labels: Labels) -> float:
        # Through Messing's table 3.4: 17%, 12% and 9% errors at 0, 5 and 10 dB, at any noise level.
        # They level off towards 7%, so the curve is steeper further down than between those three.
        snr_db = 20 if self.masker == "none" else self.snr_db
        known = 0.86 / (1 + math.exp(-1.13 - 0.2 * snr_db))
        logit = math.log(known / (1 - known))
        logit += _TYPICAL_LOGIT_BY_FEATURE.get(labels.get("feature", ""), 0)
        logit += {"whole": 0, "consonant": -0.35, "rest": -1.4}[self.part]
        return 0.5 + 0.5 / (1 + math.exp(-logit))
