"""Bubble noise (Mandel): loud noise with holes through which speech can be glimpsed."""

import numpy as np
from numpy.typing import ArrayLike

from auditory.erb import erb_number
from auditory.sound import Samples, Sound
from auditory.spectra import masked

DEPTH_DB = 80.0
_WIDTH_S = 0.02
_HEIGHT_ERB = 0.4
_HOP_MS = 16


def draw_centres(
    rng: np.random.Generator, *, bubbles_per_s: float, duration_s: float, high_hz: float
) -> Samples:
    """Rows of [seconds, ERB number], uniform in both, to three decimals so that text holds them exactly."""
    count = round(bubbles_per_s * duration_s)
    return np.round(rng.random((count, 2)) * [duration_s, float(erb_number(high_hz))], 3)


def bubble_gain_db(centres: ArrayLike, times_s: ArrayLike, frequencies_hz: ArrayLike) -> Samples:
    """The noise's gain, of shape (frequencies, times): -80 dB at a centre and 0 dB far from all."""
    at_s, at_erb = np.reshape(np.asarray(centres, dtype=float), (-1, 2)).T
    across = np.square((np.asarray(times_s) - at_s[:, None]) / _WIDTH_S) - DEPTH_DB
    up = np.square((erb_number(frequencies_hz) - at_erb[:, None]) / _HEIGHT_ERB)
    gain_db = np.zeros((up.shape[1], across.shape[1]))
    for bubble, (rows, columns) in enumerate(zip(_spans(up < DEPTH_DB), _spans(across < 0), strict=True)):
        patch = gain_db[rows, columns]
        np.minimum(patch, up[bubble, rows, None] + across[bubble, columns], out=patch)
    return gain_db


def _spans(reached: np.ndarray) -> list[slice]:
    """For each row, a slice that holds all its true cells."""
    starts, stops = reached.argmax(axis=1), reached.shape[1] - reached[:, ::-1].argmax(axis=1)
    return list(map(slice, starts.tolist(), stops.tolist()))


def cut_bubbles(noise: Sound, centres: ArrayLike) -> Sound:
    """Cut holes in a mono noise. Away from them it is unchanged, from its first sample to its last."""

    def gain(times_s: Samples, frequencies_hz: Samples) -> Samples:
        return np.exp(bubble_gain_db(centres, times_s, frequencies_hz).T * (np.log(10) / 20))

    return masked(noise, gain, hop_ms=_HOP_MS)
