"""Type the word that you heard (Messing, appendix C)."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from app.paradigms._speech import WordInNoise, bundled_folders, labelled_items, longest_s, material
from app.paradigms._spelling import PARTS, Phones, pronunciations, words_of, wrong_parts
from app.paradigms._task import Choice, Drawn, Labels, Mix, Trial, Turn
from auditory.errors import EarbenchError
from auditory.sound import Sound


class Task(WordInNoise):
    text: ClassVar = {
        "title": "Type what you hear",
        "instructions": "You will hear one word at a time. Type it, and press Enter.\n\n"
        "Some of the words are rare. If you are not sure, type your best guess.",
        "question": "What did you hear?",
        "submit": "Next",
    }
    method: ClassVar = (
        "Listeners typed what they heard of the material {material} ({processing}). It was played at {snr_db} dB "
        "relative to {noise_db_spl} dB SPL, the level of any masker ({masker}). Scoring: {scoring}."
    )

    masker: Literal["speech_shaped", "white", "babble", "none"] = Field("none", description="The noise")
    scoring: Literal["by_language", "homophones", "spelling"] = Field(
        "by_language", description="Accept English homophones, or go by spelling as other languages need"
    )

    def settled(self, language: str, factors: Mapping[str, list[Any]]) -> Self:
        if self.scoring != "by_language":
            return self
        all_bundled = bundled_folders().keys() >= set(factors.get("material", [self.material]))
        english = all_bundled or language.lower().partition("-")[0] in ("en", "eng")
        return self.model_copy(update={"scoring": "homophones" if english else "spelling"})

    @property
    def n_choices(self) -> None:
        return None

    def items(self) -> Mapping[str, Labels]:
        return labelled_items(self.material)

    def draw(self, turn: Turn) -> Trial:
        corpus = material(self.material)
        word_s = longest_s(self.material, corpus)  # any of them could be the answer
        return Trial(
            {"word": turn.item, "word_s": word_s, "seed": turn.seed()},
            corpus[turn.item].text,
            {
                "choices": [{"id": "submit", "label": turn.text["submit"]}],
                "typed": True,
                "onset_s": self.lead_s,
                "answer_from_s": self.lead_s,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        word = self.levelled(material(self.material)[drawn["word"]].sound)
        return self.in_noise(word, word_s=drawn["word_s"], seed=drawn["seed"], mix=mix)

    def right_choices(self, drawn: Drawn, expected: str, choices: list[Choice]) -> list[Choice]:
        return []

    def score(self, drawn: Drawn, expected: str, response: str) -> tuple[bool, dict[str, Any]]:
        said, typed = words_of(expected) or [expected], words_of(response)
        if "".join(typed).replace("'", "") == "".join(said).replace("'", ""):
            typed = said
        sounds = [self._sounds(word) for word in said]
        if len(said) == 1:
            typed = ["".join(typed)]
            sounds = [self._as_recorded(drawn["word"], sounds[0])]
        heard = [self._sounds(word) for word in typed]
        n_right = _matches_in_order(
            [{word, *phones} for word, phones in zip(said, sounds, strict=True)],
            [{word, *phones} for word, phones in zip(typed, heard, strict=True)],
        )
        correct = n_right == len(said) == len(typed)
        errors: list[bool | None] = [None] * len(PARTS)
        if len(said) == 1 and sounds[0]:
            readings = [wrong_parts(*pair) for pair in product(sounds[0], sounds[0] if correct else heard[0])]
            errors = [*min(readings, key=sum)] if readings else errors
        columns = {
            f"error_{part}": None if error is None else int(error)
            for part, error in zip(PARTS, errors, strict=True)
        }
        return correct, columns | {"words_correct": n_right, "n_words": len(said)}

    def _sounds(self, word: str) -> list[Phones]:
        return pronunciations(word) if self.scoring == "homophones" else []

    def _as_recorded(self, item: str, listed: list[Phones]) -> list[Phones]:
        """The table's phonemes pick among a spelling's sounds, and give those of a word that has none."""
        from auditory.recogniser import arpabet

        if self.scoring == "homophones":
            with suppress(EarbenchError):  # no phonemes, or not English ones
                own = tuple(arpabet(item, material(self.material)[item].labels.get("phonemes", "")).split())
                return [min(listed, key=lambda phones: sum(wrong_parts(own, phones)), default=own)]
        return listed

    def typical_accuracy(self, labels: Labels) -> float:
        return 0.85 if self.masker == "none" else 0.85 / (1 + math.exp(-0.25 * self.snr_db))


def _matches_in_order(said: list[set], typed: list[set]) -> int:
    """The longest common subsequence, where two words match if they share a spelling or a sound."""
    best = [0] * (len(typed) + 1)
    for word in said:
        above, best = best, [0]
        for place, other in enumerate(typed):
            best.append(max(best[-1], above[place + 1], above[place] + (not word.isdisjoint(other))))
    return best[-1]
