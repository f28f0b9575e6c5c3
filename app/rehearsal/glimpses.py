"""How much of a sentence its bubbles uncover, worked out without making the sound."""

import math
from functools import lru_cache

import numpy as np

from app.paradigms import bubbles
from app.paradigms._speech import material
from app.paradigms._task import Drawn
from auditory.bubbles import bubble_gain_db
from auditory.corpus import Utterance
from auditory.erb import erb_number, erb_number_to_hz
from auditory.sound import Samples
from auditory.spectra import short_time_spectra, window_places

_HOP_MS = 10
_STEP_S, _STEP_ERB = 0.02, 0.5
_REACH = np.arange(-9, 10)  # in steps, to a bubble's edges


def luck(task: bubbles.Task, drawn: Drawn) -> float:
    """The speech's energy under these bubbles, in SDs above that under as many random ones.

    Each bubble counts alone, overlap or not.
    """
    utterance = material(task.material)[drawn["item"]]
    worth = _worth(utterance, task.margin_s, drawn["duration_s"], task.bubble_high_hz)
    extent = drawn["duration_s"], erb_number(task.bubble_high_hz)
    cells = np.minimum(np.divide(drawn["centres"], extent) * worth.shape, np.subtract(worth.shape, 1))
    return float(worth[*cells.astype(int).T].sum()) / math.sqrt(len(cells))


@lru_cache(maxsize=256)
def _worth(utterance: Utterance, onset_s: float, duration_s: float, high_hz: float) -> Samples:
    """What a bubble uncovers from each cell of (time, ERB number), standardised over the cells."""
    from scipy.ndimage import convolve

    speech, top_erb = utterance.sound.placed(at_s=onset_s, duration_s=duration_s), float(erb_number(high_hz))
    power = np.square(np.abs(short_time_spectra(speech, hop_ms=_HOP_MS)))
    times_s, frequencies_hz = window_places(len(power), speech.rate_hz, hop_ms=_HOP_MS)
    energy, *_ = np.histogram2d(
        np.repeat(times_s, len(frequencies_hz)),
        np.tile(erb_number(frequencies_hz), len(times_s)),
        bins=(math.ceil(duration_s / _STEP_S), math.ceil(top_erb / _STEP_ERB)),
        range=((0, duration_s), (0, top_erb)),
        weights=power.ravel(),
    )
    hole = -bubble_gain_db([0, 0], _REACH * _STEP_S, erb_number_to_hz(_REACH * _STEP_ERB)).T
    # By amplitude, or the loudest vowel would be all that counts.
    worth = convolve(np.sqrt(energy), hole, mode="constant")
    return (worth - worth.mean()) / worth.std()
