"""The periphery written plainly, a channel at a time in double precision, for tests and the benchmark."""

import numpy as np
from scipy import signal

from auditory.erb import erb_spaced_hz, erb_width_hz

RATE_HZ = 32_000
KNEE = np.sqrt(2) * 1e4


def gammatone(x, centre_hz, order, width_erb):
    pole = np.exp(2 * np.pi * (1j * centre_hz - width_erb * erb_width_hz(centre_hz)) / RATE_HZ)
    return 2 * signal.lfilter([(1 - abs(pole)) ** order], np.poly([pole] * order), x).real


def motion(x, centre_hz, bank, gain_db):
    if bank == "gammatone":
        return 10 ** (gain_db / 20) * gammatone(x, centre_hz, 4, 1.019)
    tail = np.sqrt(2) * signal.lfilter(*signal.butter(2, centre_hz, fs=RATE_HZ), x)
    both = 10 ** (gain_db / 20) * gammatone(x, centre_hz, 4, 1.2)
    both += np.where(abs(tail) < KNEE, tail, tail * abs(tail) / KNEE)
    return gammatone(
        np.where(abs(both) < KNEE, both, np.sign(both) * np.sqrt(KNEE * abs(both))), centre_hz, 2, 2
    )


def hair_cell(x):
    poles = np.exp(-2 * np.pi * np.array([600, 3000]) / RATE_HZ)
    return signal.lfilter([np.prod(1 - poles)], np.poly(poles), np.maximum(x, 0))


def middle_ear(sound):
    pressure = sound.resampled(RATE_HZ).samples * np.sqrt(2) * 1e5
    return np.sqrt(2) * signal.lfilter(*signal.butter(1, 1000, "high", fs=RATE_HZ), pressure)


def reference_rates_db(sound, bank, gains_db, window_ms=10):
    x = middle_ear(sound)
    rise = np.sin(np.pi / 2 * (np.arange(32) + 0.5) / 32) ** 2
    window = np.r_[rise, np.ones(32 * (window_ms - 1)), rise[::-1]]
    rates = []
    for centre_hz, gain_db in zip(erb_spaced_hz(266, 5141, 96), gains_db, strict=True):
        output = hair_cell(motion(x, centre_hz, bank, gain_db)).clip(10 ** (65 / 20), 10 ** (130 / 20))
        frames = np.lib.stride_tricks.sliding_window_view(output, len(window))[:: 32 * window_ms]
        rates.append(frames @ window / window.sum())
    return 20 * np.log10(rates).T
