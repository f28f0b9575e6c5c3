"""Which sentence, glimpsed through holes in loud noise? (Mandel)"""

import json
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from app.paradigms._speech import Material, labelled_items, longest_s, material, text_choices
from app.paradigms._task import Drawn, Labels, LevelDbSpl, Mix, Paradigm, RatioDb, Trial, Turn
from auditory.bubbles import cut_bubbles, draw_centres
from auditory.corpus import SPEECH_RATE_HZ
from auditory.noise import speech_shaped_noise
from auditory.sound import Sound, scale_to_snr

_KEYWORDS = {"colour": 1, "letter": 3, "number": 4}


class Task(Paradigm):
    text: ClassVar = {
        "title": "Which sentence?",
        "instructions": "You will hear a short sentence through loud noise. Only parts of it come through.\n\n"
        "Choose the sentence that you heard. It is meant to be hard, so guess when you need to.",
        "question": "Which sentence did you hear?",
    }
    method: ClassVar = (
        "Listeners identified a sentence at {snr_db} dB SNR in speech-shaped noise of {noise_db_spl} dB SPL, "
        "from which {bubbles_per_s} bubbles per second had been cut at random times and frequencies up to "
        "{bubble_high_hz} Hz."
    )
    reported: ClassVar = ("snr_db", "noise_db_spl", "bubbles_per_s", "bubble_high_hz", "material")

    material: Material = Field("bubbles", description="The recorded sentences or words")
    masker_material: Material = Field("sentences", description="The speech whose spectrum the noise has")
    noise_db_spl: LevelDbSpl = Field(72, description="The noise's level before any bubble")
    snr_db: RatioDb = Field(-24, description="The speech's level above that")
    bubbles_per_s: float = Field(15, ge=0, le=500, description="Bubbles per second of noise")
    bubble_high_hz: float = Field(8000, ge=1000, le=11000, description="The highest centre of a bubble")
    margin_s: float = Field(0.15, ge=0.02, le=2, description="Noise before and after the speech")

    @property
    def n_choices(self) -> int:
        return len(material(self.material))

    def items(self) -> Mapping[str, Labels]:
        return labelled_items(self.material)

    def draw(self, turn: Turn) -> Trial:
        corpus = material(self.material)
        duration_s = round(longest_s(self.material, corpus) + 2 * self.margin_s, 4)
        centres = draw_centres(
            turn.rng, bubbles_per_s=self.bubbles_per_s, duration_s=duration_s, high_hz=self.bubble_high_hz
        ).tolist()
        return Trial(
            {"item": turn.item, "duration_s": duration_s, "centres": centres, "seed": turn.seed()},
            corpus[turn.item].text,
            {
                "choices": text_choices([utterance.text for utterance in corpus.values()]),
                "onset_s": self.margin_s,
                "answer_from_s": duration_s,
            },
            {
                "bubble_centres": json.dumps(centres, separators=(",", ":")),
                "duration_s": duration_s,
                "speech_onset_s": self.margin_s,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        rng, corpus = np.random.default_rng(drawn["seed"]), material(self.masker_material)
        noise = speech_shaped_noise(drawn["duration_s"], SPEECH_RATE_HZ, rng, corpus=corpus)
        noise = noise.at_level(self.noise_db_spl)
        speech = scale_to_snr(material(self.material)[drawn["item"]].sound, noise, snr_db=self.snr_db)
        target = speech.placed(at_s=self.margin_s, duration_s=drawn["duration_s"])
        return mix(target, cut_bubbles(noise, np.reshape(drawn["centres"], (-1, 2)))).ramped()

    def score(self, drawn: Drawn, expected: str, response: str) -> tuple[bool, dict[str, Any]]:
        keywords = _KEYWORDS if self.material == "bubbles" else {}
        said, heard = expected.split(), response.split()
        return response == expected, {
            f"{name}_correct": int(said[n] == heard[n]) for name, n in keywords.items()
        }

    def typical_accuracy(self, labels: Labels) -> float:
        # Halfway from chance at about 21 bubbles a sentence, as on the poster.
        glimpsed = (self.bubbles_per_s / 10) ** 2 + math.exp((self.snr_db + 9) / 2)
        return 1 - (1 - 1 / self.n_choices) / (1 + glimpsed)
