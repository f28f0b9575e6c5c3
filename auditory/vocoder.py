"""A channel vocoder, the usual simulation of a cochlear implant (as in Montazeri, chapter 3)."""

from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np

from auditory.sound import Samples, Sound

RATE_HZ = 16_000
_PRE_EMPHASIS = 0.9378
_FRAME = 64  # 4 ms
_CARRIER_SEED = 0

Carrier = Literal["tone", "noise"]


def vocode(
    sound: Sound,
    *,
    channels: int = 8,
    carrier: Carrier = "tone",
    low_hz: float = 300.0,
    high_hz: float = 5500.0,
    envelope_hz: float = 160.0,
) -> Sound:
    """Keep only the envelopes of log-spaced bands of a mono sound, at its own rate, length and RMS."""
    from scipy.signal import sosfilt  # slow to import, and most studies never vocode

    if not sound.samples.any():
        return sound
    samples = sound.resampled(RATE_HZ).samples
    samples = np.pad(samples, (0, _FRAME - len(samples) % _FRAME))
    samples[1:] -= _PRE_EMPHASIS * samples[:-1]
    bands, smoother = _filters(channels, low_hz, high_hz, envelope_hz)

    def filtered(band: Samples, delay: int, samples: Samples) -> Samples:
        # Narrow filters lag more. Left in, the lag would make many channels worse than few.
        return sosfilt(band, np.concatenate([samples, np.zeros(delay)]))[delay:]

    rng = np.random.default_rng(_CARRIER_SEED)
    output = np.zeros(len(samples))
    for centre_hz, band, delay in bands:
        smooth = sosfilt(smoother, np.abs(filtered(band, delay, samples))).reshape(-1, _FRAME)
        rms = np.sqrt(np.einsum("ij,ij->i", smooth, smooth) / _FRAME)
        envelope = _glide(rms)
        if carrier == "tone":
            output += envelope * _tone(centre_hz, len(rms))
        else:
            noise = filtered(band, delay, envelope * rng.uniform(-1, 1, len(samples)))
            # Filtering again takes more from a narrow band than from a wide one.
            output += noise * np.sqrt(np.square(envelope).sum() / max(np.square(noise).sum(), 1e-300))
    return Sound(output, RATE_HZ).like(sound).at_level(sound.level_db_spl)


@lru_cache(maxsize=64)
def _filters(
    channels: int, low_hz: float, high_hz: float, envelope_hz: float
) -> tuple[list[tuple[float, Samples, int]], Samples]:
    """Each band's centre, filter and delay in samples at its centre, and the envelopes' low-pass filter."""
    from scipy.signal import butter

    bands = [
        (
            (low + high) / 2,
            butter(3, (low, high), "bandpass", fs=RATE_HZ, output="sos"),
            round(2 * RATE_HZ / (np.pi * (high - low))),
        )
        for low, high in pairwise(np.geomspace(low_hz, high_hz, channels + 1))
    ]
    return bands, butter(2, envelope_hz, fs=RATE_HZ, output="sos")


def _glide(values: Samples) -> Samples:
    """One value a frame to one a sample. Steps between frames would buzz at 250 Hz."""
    held = np.concatenate([values[:1], values, values[-1:]])
    lines = held[:-1, None] + np.diff(held)[:, None] * (np.arange(_FRAME) / _FRAME)
    return lines.ravel()[_FRAME // 2 : -_FRAME // 2]


def _tone(frequency_hz: float, frames: int) -> Samples:
    """A sine, as the product of each frame's phase and the phases within a frame: far fewer sines."""
    step = 2j * np.pi * frequency_hz / RATE_HZ
    return np.outer(np.exp(step * _FRAME * np.arange(frames)), np.exp(step * np.arange(_FRAME))).ravel().imag
