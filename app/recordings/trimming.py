"""Takes the silence off a recording's ends, and keeps its weak consonants."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auditory.sound import RAMP_S, Samples, Sound

_HOP_S = 0.01
# A voice bar shows in the lowest band and a faint /f/ in the highest, where the whole would hide them.
_BAND_STARTS_HZ = (80, 500, 1500, 4000)
_STRONG_RANGE_DB = 30.0  # certainly speech
_AUDIBLE_RANGE_DB = 60.0
_ABOVE_FLOOR_DB = 8.0
_LEAST_SILENCE_S = 0.4  # less may be a consonant, which must not be taken for the room's noise
_LONGEST_CLOSURE_S = 0.15
_MARGIN_S = 0.03
_BARE_RAMP_S = 0.002


def trimmed(sound: Sound) -> tuple[Sound, float]:
    """The speech on its ramps, and the time in `sound` at which that starts."""
    first_s, last_s = _speech_span_s(sound)
    start_s = max(first_s - _MARGIN_S, 0)
    # Where the speech starts with the file, a full ramp would swallow a burst.
    ramp_s = RAMP_S if first_s > RAMP_S else _BARE_RAMP_S
    return sound.cut(start_s, last_s + _MARGIN_S).ramped(ramp_s), start_s


def _speech_span_s(sound: Sound) -> tuple[float, float]:
    """The strong part, and whatever rises above the room's noise without a long gap on either side of it."""
    hop = round(_HOP_S * sound.rate_hz)
    bands = _band_power(sound, hop)
    whole = bands.sum(axis=1)
    strong = whole >= whole.max() * 10 ** (-_STRONG_RANGE_DB / 10)
    threshold = np.full(bands.shape[1], whole.max() * 10 ** (-_AUDIBLE_RANGE_DB / 10))
    if np.count_nonzero(~strong) * _HOP_S >= _LEAST_SILENCE_S:
        floor = np.quantile(bands[~strong], 0.3, axis=0)
        threshold = np.maximum(threshold, floor * 10 ** (_ABOVE_FLOOR_DB / 10))
    heard = np.flatnonzero(strong | (bands > threshold).any(axis=1))
    runs = np.split(heard, np.flatnonzero(np.diff(heard) * _HOP_S > _LONGEST_CLOSURE_S) + 1)
    spoken = [run for run in runs if strong[run].any()]
    return int(spoken[0][0]) * hop / sound.rate_hz, int(spoken[-1][-1]) * hop / sound.rate_hz


def _band_power(sound: Sound, hop: int) -> Samples:
    """One row per hop, from a window that is centred on it."""
    pieces = sliding_window_view(np.pad(sound.samples, hop), 2 * hop)[::hop]
    power = np.square(np.abs(np.fft.rfft(pieces * np.hanning(2 * hop))))
    starts = np.searchsorted(np.fft.rfftfreq(2 * hop, 1 / sound.rate_hz), _BAND_STARTS_HZ)
    return np.add.reduceat(power, starts, axis=1)
