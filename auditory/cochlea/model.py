"""The whole periphery, from a sound to the firing rates of 96 channels (Messing, chapters 4 to 6)."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from auditory.cochlea import stages
from auditory.cochlea.loops import CHANNELS, Floats
from auditory.cochlea.stages import CENTRES_HZ, RATE_HZ
from auditory.errors import EarbenchError
from auditory.sound import Sound

Kind = Literal["gammatone", "cochlea-open", "cochlea-closed"]

#: The closed loop sets its gains from this much of a sound's start, which should be noise alone.
NOISE_ALONE_S = 0.3
#: Each channel's band: up to 844 Hz, up to 2359 Hz, and above. They hold roughly one formant each.
BAND = np.digitize(CENTRES_HZ, [860, 2390])

_NORMAL_DB_SPL = 70.0
# The linear bank has no gain of its own. With the healthy tip's, one rate window suits every kind.
_GAMMATONE_GAIN_DB = 40.0
_SETTLING_S = 0.05
_Decibels = Annotated[float, Field(ge=-50, le=200)]


@dataclass(frozen=True, eq=False)
class Rates:
    """A sound's internal representation."""

    level_db: Floats  # of shape (frames, 96)
    times_s: NDArray[np.float64]  # the middle of each frame
    gain_db: NDArray[np.float64]  # each channel's, at the tip of its tuning curve

    @property
    def frequencies_hz(self) -> NDArray[np.float64]:
        return CENTRES_HZ


class Cochlea(BaseModel):
    """The defaults are the thesis's best match to people. Level matters: a sine of peak 1 is 100 dB SPL."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Kind = "cochlea-closed"
    normalise: bool = Field(default=False, description="Bring every sound to one RMS first.")
    noise_above_floor_db: tuple[_Decibels, _Decibels, _Decibels] = Field(
        default=(10, 6, 6), description="Where the closed loop holds the noise, in each of three bands."
    )
    floor_db: _Decibels = Field(default=65, description="The rate window's spontaneous rate.")
    ceiling_db: _Decibels = Field(default=130, description="The rate window's saturation.")
    window_ms: int = Field(default=10, ge=2, le=50, description="Rates are averaged over this long.")
    stretch: bool = Field(default=True, description="Stretch the rates to fill the rate window.")

    @model_validator(mode="after")
    def _window_in_order(self) -> Self:
        if self.floor_db >= self.ceiling_db:
            raise ValueError("floor_db must be below ceiling_db")
        return self

    def hear(self, sound: Sound, *, start_s: float = 0, stop_s: float | None = None) -> Rates:
        """The rates of a sound, or of its part between two times."""
        sums, gain_db = self.rate_sums(sound, start_s=start_s, stop_s=stop_s)
        if len(sums) <= self.window_ms:
            raise EarbenchError(f"The cochlea needs more than {self.window_ms} ms of sound.")
        level_db = self.stretched(stages.mean_rates_db(sums, window_ms=self.window_ms))
        times_s = start_s + ((np.arange(len(level_db)) + 0.5) * self.window_ms + 0.5) / 1000
        return Rates(level_db, times_s, gain_db)

    def rate_sums(
        self,
        sound: Sound,
        *,
        start_s: float,
        stop_s: float | None,
        gain_db: NDArray[np.float64] | None = None,
    ) -> tuple[Floats, NDArray[np.float64]]:
        """The costly first part of `hear`, and its gains. Pass those back in to save finding them again."""
        stop_s = sound.duration_s if stop_s is None else stop_s
        if not 0 <= start_s < min(stop_s, sound.duration_s):
            raise EarbenchError(
                f"A sound of {sound.duration_s:g} s has nothing from {start_s:g} to {stop_s:g} s."
            )
        pressure = stages.middle_ear(sound.at_level(_NORMAL_DB_SPL) if self.normalise else sound)
        gain_db = self._gain_db(pressure) if gain_db is None else gain_db
        # The filters forget quickly, so what lies well before the start need not be run.
        start = round(start_s * RATE_HZ)
        settling_ms = int(1000 * min(start / RATE_HZ, _SETTLING_S))
        sums = stages.rate_sums(
            pressure[start - settling_ms * RATE_HZ // 1000 : start + round((stop_s - start_s) * RATE_HZ)],
            bank="gammatone" if self.kind == "gammatone" else "mbpnl",
            gain_db=gain_db,
            floor_db=self.floor_db,
            ceiling_db=self.ceiling_db,
        )
        return sums[settling_ms:], gain_db

    def stretched(self, level_db: Floats) -> Floats:
        if not self.stretch:
            return level_db
        return stages.stretched(level_db, floor_db=self.floor_db, ceiling_db=self.ceiling_db)

    def _gain_db(self, pressure: Floats) -> NDArray[np.float64]:
        if self.kind == "gammatone":
            return np.full(CHANNELS, _GAMMATONE_GAIN_DB)
        if self.kind == "cochlea-open":
            return stages.OPEN_LOOP_GAIN_DB.copy()
        frames = round(NOISE_ALONE_S * RATE_HZ)
        if len(pressure) < frames:
            raise EarbenchError(f"The closed loop needs a sound that starts with {NOISE_ALONE_S} s of noise.")
        target_db = self.floor_db + np.array(self.noise_above_floor_db)[BAND]
        return stages.efferent_gain_db(pressure[:frames], target_db=target_db)
