"""A sound, its levels, and the plain things done to it. Nothing here normalises or clips."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from numpy.typing import NDArray

from auditory.errors import EarbenchError

Samples = NDArray[np.float64]

#: Samples stand for pressure: a sine of peak 1 is this loud. Calibration scales them on the way out.
FULL_SCALE_DB_SPL = 100.0
RAMP_S = 0.01
_BLOCK_S = 0.005
_ACTIVE_RANGE_DB = 30.0
_FAST_S = 0.125


def power_to_db_spl(mean_square: float) -> float:
    return -math.inf if mean_square == 0 else FULL_SCALE_DB_SPL + 10 * math.log10(2 * mean_square)


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples of shape (frames,), or (frames, 2) for left and right."""

    samples: Samples
    rate_hz: int

    @classmethod
    def silence(cls, duration_s: float, rate_hz: int) -> Sound:
        return cls(np.zeros(round(duration_s * rate_hz)), rate_hz)

    @classmethod
    def tone(cls, frequency_hz: float, duration_s: float, rate_hz: int, *, level_db_spl: float) -> Sound:
        phase = 2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz
        return cls(np.sin(phase), rate_hz).gain(level_db_spl - FULL_SCALE_DB_SPL)

    def __len__(self) -> int:
        return len(self.samples)

    def __add__(self, other: Sound) -> Sound:
        if (self.rate_hz, self.samples.shape) != (other.rate_hz, other.samples.shape):
            raise EarbenchError("Only sounds of one rate and length can be mixed.")
        return Sound(self.samples + other.samples, self.rate_hz)

    @property
    def duration_s(self) -> float:
        return len(self) / self.rate_hz

    @property
    def peak(self) -> float:
        return float(max(self.samples.max(initial=0), -self.samples.min(initial=0)))

    @property
    def level_db_spl(self) -> float:
        """RMS level of the whole sound."""
        return power_to_db_spl(float(np.square(self.samples).sum()) / max(self.samples.size, 1))

    @cached_property
    def active_level_db_spl(self) -> float:
        """RMS level of the active part, so that silence at the ends does not count."""
        start_s, stop_s = self.active_span_s
        return self.cut(start_s, stop_s).level_db_spl

    @cached_property
    def active_span_s(self) -> tuple[float, float]:
        """From the first to the last 5 ms that come within 30 dB of the strongest."""
        power, block_s = self._block_power()
        active = np.flatnonzero(~(power < power.max() * 10 ** (-_ACTIVE_RANGE_DB / 10)))
        return float(active[0] * block_s), min(float((active[-1] + 1) * block_s), self.duration_s)

    @property
    def fast_max_db_spl(self) -> float:
        """The highest reading of a level meter on its Fast setting, unweighted, at the louder ear."""
        power, block_s = self._block_power()
        decay = math.exp(-block_s / _FAST_S)
        response = (1 - decay) * decay ** np.arange(round(10 * _FAST_S / block_s))
        return power_to_db_spl(float(np.convolve(power, response).max()))

    def _block_power(self) -> tuple[Samples, float]:
        size = round(_BLOCK_S * self.rate_hz)
        squares = np.square(self.samples) if len(self) else np.zeros(1)
        energy = np.add.reduceat(squares, np.arange(0, len(squares), size))
        return energy.reshape(len(energy), -1).max(axis=1) / size, size / self.rate_hz

    def gain(self, gain_db: float) -> Sound:
        return Sound(self.samples * 10 ** (gain_db / 20), self.rate_hz)

    def at_level(self, level_db_spl: float) -> Sound:
        return self.gain(level_db_spl - self._audible(self.level_db_spl))

    def at_active_level(self, level_db_spl: float) -> Sound:
        return self.gain(level_db_spl - self._audible(self.active_level_db_spl))

    @staticmethod
    def _audible(level_db_spl: float) -> float:
        if level_db_spl == -math.inf:
            raise EarbenchError("A silent sound cannot be brought to a level.")
        if not math.isfinite(level_db_spl):
            raise EarbenchError("A sound holds samples that are not numbers.")
        return level_db_spl

    def shaped(self, envelope: Samples) -> Sound:
        """Multiply each frame by the envelope's value."""
        return Sound((self.samples.T * envelope).T, self.rate_hz)

    def ramped(self, ramp_s: float = RAMP_S) -> Sound:
        """Start and end on raised-cosine ramps."""
        frames = min(round(ramp_s * self.rate_hz), len(self) // 2)
        rise = np.sin(np.pi / 2 * np.arange(frames) / max(frames, 1)) ** 2
        samples = self.samples.copy()
        samples.T[..., :frames] *= rise
        samples.T[..., len(self) - frames :] *= rise[::-1]
        return Sound(samples, self.rate_hz)

    def cut(self, start_s: float, stop_s: float) -> Sound:
        """What there is of this sound between two times."""
        start, stop = (max(round(time_s * self.rate_hz), 0) for time_s in (start_s, stop_s))
        return Sound(self.samples[start:stop], self.rate_hz)

    def placed(self, *, at_s: float, duration_s: float) -> Sound:
        """This sound starting `at_s` into a silence that lasts `duration_s`. What lies outside is lost."""
        start = round(at_s * self.rate_hz)
        samples = np.zeros((round(duration_s * self.rate_hz), *self.samples.shape[1:]))
        room = samples[max(start, 0) :]
        kept = self.samples[max(-start, 0) :][: len(room)]
        room[: len(kept)] = kept
        return Sound(samples, self.rate_hz)

    def resampled(self, rate_hz: int) -> Sound:
        if rate_hz == self.rate_hz:
            return self
        # VHQ computes in double precision, so that a 24-bit file comes out the same on other processors.
        return Sound(soxr.resample(self.samples, self.rate_hz, rate_hz, quality="VHQ"), rate_hz)

    def like(self, other: Sound) -> Sound:
        """At the other's rate, and cut or padded with silence to its length."""
        return self.resampled(other.rate_hz).placed(at_s=0, duration_s=other.duration_s)


def concatenate(sounds: Sequence[Sound]) -> Sound:
    if len({sound.rate_hz for sound in sounds}) != 1:
        raise EarbenchError("Only sounds of one rate can be joined.")
    return Sound(np.concatenate([sound.samples for sound in sounds]), sounds[0].rate_hz)


def scale_to_snr(speech: Sound, noise: Sound, *, snr_db: float) -> Sound:
    """Scale speech so that its active part lies snr_db above the noise."""
    return speech.at_active_level(noise.level_db_spl + snr_db)
