"""A headphone check: which tone is softest? Over loudspeakers a decoy cancels itself. (Woods and others 2017)"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from app.paradigms._headphones import PLACES, RATE_HZ, SOUND_S, HeadphoneCheck
from app.paradigms._task import LevelDbSpl
from auditory.sound import Sound

_FREQUENCY_HZ = 200
_RAMP_S = 0.1


class Task(HeadphoneCheck):
    text: ClassVar = {
        "title": "Find the softest tone",
        "instructions": "Please put on your headphones. You will hear three low tones, one after another.\n\n"
        "Choose the softest of them. If you are not sure, guess.",
        "question": "Which tone was the softest?",
        **PLACES,
    }
    method: ClassVar = (
        "In the antiphase headphone check (Woods and others 2017), listeners chose the softest of three 1 s tones "
        "of 200 Hz: two at {level_db_spl} dB SPL, one of them inverted in one ear, and one {softer_db} dB softer."
    )

    level_db_spl: LevelDbSpl = Field(62, description="The level of the two louder tones")
    softer_db: float = Field(6, ge=0, le=40, description="How much softer the third is")

    def sounds(self, rng: np.random.Generator) -> list[Sound]:
        tone = Sound.tone(_FREQUENCY_HZ, SOUND_S, RATE_HZ, level_db_spl=self.level_db_spl).ramped(_RAMP_S)
        alike, opposed = (Sound(np.outer(tone.samples, [1, sign]), RATE_HZ) for sign in (1, -1))
        return [alike.gain(-self.softer_db), alike, opposed]
