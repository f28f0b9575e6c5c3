"""Landmarks in a spoken word, and the one repair made to its sound."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from auditory.sound import Samples, Sound

_AUDIBLE_RANGE_DB = 45.0
_MARGIN_S = 0.015
_FIRST_FORMANT_HZ = (250, 1200)
_VOWEL_RANGE_DB = 8.0
_BAR_BELOW_HZ = 600
_BAR_S = 0.11
_BAR_DB = -4.0
_BAR_RAMP_S = 0.015


def audible_span_s(sound: Sound) -> tuple[float, float]:
    """Wider than the active span, so that a faint “f” or “th” is kept whole."""
    audible_s = _times_within(sound.samples, sound.rate_hz, _AUDIBLE_RANGE_DB)
    return max(audible_s[0] - _MARGIN_S, 0), min(audible_s[-1] + _MARGIN_S, sound.duration_s)


def vowel_onset_s(sound: Sound, *, near_s: float) -> float:
    """When the first formant comes close to its strength in the vowel that begins about `near_s`."""
    band = butter(4, _FIRST_FORMANT_HZ, "bandpass", fs=sound.rate_hz, output="sos")
    formant = sosfiltfilt(band, sound.cut(0, near_s + 0.1).samples)
    return float(_times_within(formant, sound.rate_hz, _VOWEL_RANGE_DB)[0])


def with_voice_bar(sound: Sound, hummed: Sound, *, near_s: float) -> Sound:
    """Voice the first consonant with the low murmur of `hummed`, the same word begun with an “m”."""
    low = butter(4, _BAR_BELOW_HZ, fs=sound.rate_hz, output="sos")
    murmur = Sound(sosfiltfilt(low, hummed.samples), sound.rate_hz)
    stop_s = vowel_onset_s(hummed, near_s=near_s)
    bar = murmur.cut(max(stop_s - _BAR_S, 0), stop_s).at_level(sound.active_level_db_spl + _BAR_DB)
    start_s = max(vowel_onset_s(sound, near_s=near_s) + _BAR_RAMP_S - bar.duration_s, 0)
    return sound + bar.ramped(_BAR_RAMP_S).placed(at_s=start_s, duration_s=sound.duration_s)


def _times_within(samples: Samples, rate_hz: int, range_db: float) -> Samples:
    """The times at which the power over 10 ms is within `range_db` of its peak."""
    power = np.convolve(np.square(samples), np.ones(round(0.01 * rate_hz)), mode="same")
    return np.flatnonzero(power >= power.max() * 10 ** (-range_db / 10)) / rate_hz
