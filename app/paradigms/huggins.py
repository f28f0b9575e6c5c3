"""A headphone check: which noise holds a tone that neither ear can hear alone? (Milne and others 2021)"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from app.paradigms._headphones import PLACES, RATE_HZ, SOUND_S, HeadphoneCheck
from app.paradigms._task import LevelDbSpl
from auditory.noise import white_noise
from auditory.sound import Sound

_HALF_WIDTH = 0.06


class Task(HeadphoneCheck):
    text: ClassVar = {
        "title": "Find the hidden tone",
        "instructions": "Please put on your headphones. You will hear three noises, one after another.\n\n"
        "A faint tone is hidden in one of them. Choose that noise. If you are not sure, guess.",
        "question": "Which noise held the tone?",
        **PLACES,
    }
    method: ClassVar = (
        "In the Huggins-pitch headphone check (Milne and others 2021), listeners chose which of three 1 s white "
        "noises at {level_db_spl} dB SPL had the band {frequency_hz} Hz ±6% inverted in one ear."
    )

    level_db_spl: LevelDbSpl = Field(60, description="The noises' level")
    frequency_hz: int = Field(600, ge=200, le=1200, description="The centre of the band that is inverted")

    def sounds(self, rng: np.random.Generator) -> list[Sound]:
        lefts = [white_noise(SOUND_S, RATE_HZ, rng).at_level(self.level_db_spl).samples for _ in range(3)]
        spectrum = np.fft.rfft(lefts[0])
        spectrum[
            abs(np.fft.rfftfreq(len(lefts[0]), 1 / RATE_HZ) / self.frequency_hz - 1) <= _HALF_WIDTH
        ] *= -1
        rights = [np.fft.irfft(spectrum), *lefts[1:]]
        return [Sound(np.column_stack(ears), RATE_HZ).ramped() for ears in zip(lefts, rights, strict=True)]
