"""Settings shared by the tasks that play novel sounds."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from app.paradigms._task import LevelDbSpl, Paradigm, RatioDb
from auditory.novel import NovelSounds
from auditory.sound import Sound


class NovelSoundTask(Paradigm):
    reported: ClassVar[tuple[str, ...]] = ("snr_db", "repeats")

    sound_s: float = Field(0.3, ge=0.1, le=2, description="The length of each sound")
    level_db_spl: LevelDbSpl = Field(62, description="The distractors' level")
    snr_db: RatioDb = Field(0, description="The target's level above the distractors'")
    band_decay: float = Field(0.059, gt=0, le=5, description="How fast correlation falls from band to band")
    window_decay: float = Field(0.070, gt=0, le=5, description="How fast correlation falls over time")
    sd_db: float = Field(14, ge=5, le=25, description="The spread of the spectrogram's cells")

    @property
    def generator(self) -> NovelSounds:
        return NovelSounds(
            duration_s=self.sound_s,
            band_decay=self.band_decay,
            window_decay=self.window_decay,
            sd_db=self.sd_db,
        )

    def sound_of(self, spectrogram_db: NDArray, rng: np.random.Generator, *, gain_db: float = 0) -> Sound:
        return self.generator.synthesise(spectrogram_db, rng).ramped().at_level(self.level_db_spl + gain_db)
