"""Takes the silence off a recording's ends, and keeps its weak consonants."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auditory.sound import RAMP_S, Samples, Sound

_HOP_S = 0.01
# A voice bar shows in the lowest band and a faint /f/ in the highest, where the whole would hide them.
_BAND_STARTS_HZ = (80, 500, 1500, 4000)
_NEVER_SILENCE_DB = -20.0  # these four are relative to the strongest 10 ms
_STRONG_DB = -30.0
_QUIET_ROOM_DB = -35.0
_AUDIBLE_DB = -60.0
_ABOVE_ROOM_DB = 7.0
_LEAST_SILENCE_S = 0.3  # less may be a consonant, which must not be taken for the room's noise
_LONGEST_CLOSURE_S = 0.2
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
    """What rises above the room's noise, without the faint clicks and breaths that stand apart from it."""
    hop = round(_HOP_S * sound.rate_hz)
    bands = _band_power(sound, hop) + 1e-30
    bands /= bands.sum(axis=1).max()
    level_db = 10 * np.log10(bands.sum(axis=1))
    threshold = np.maximum(_room_power(bands) * 10 ** (_ABOVE_ROOM_DB / 10), 10 ** (_AUDIBLE_DB / 10))
    heard = np.flatnonzero((level_db > _NEVER_SILENCE_DB) | (bands > threshold).any(axis=1))
    runs = np.split(heard, np.flatnonzero(np.diff(heard) * _HOP_S > _LONGEST_CLOSURE_S) + 1)
    spoken = [run for run in runs if level_db[run].max() > _STRONG_DB]
    return int(spoken[0][0]) * hop / sound.rate_hz, int(spoken[-1][-1]) * hop / sound.rate_hz


def _room_power(bands: Samples) -> Samples:
    """Each band's power in the quietest stretch, or 0 if that may be speech."""
    stretches = sliding_window_view(bands, min(round(_LEAST_SILENCE_S / _HOP_S), len(bands)), axis=0)
    peaks_db = 10 * np.log10(stretches.sum(axis=1).max(axis=1))
    # A long final nasal is as steady as a noisy room, but a room is there at both ends.
    is_room = peaks_db.min() < _QUIET_ROOM_DB or peaks_db[[0, -1]].max() < _NEVER_SILENCE_DB
    return np.median(stretches[peaks_db.argmin()], axis=1) * is_room


def _band_power(sound: Sound, hop: int) -> Samples:
    """One row per hop, from a window that is centred on it."""
    pieces = sliding_window_view(np.pad(sound.samples, hop), 2 * hop)[::hop]
    power = np.square(np.abs(np.fft.rfft(pieces * np.hanning(2 * hop))))
    starts = np.searchsorted(np.fft.rfftfreq(2 * hop, 1 / sound.rate_hz), _BAND_STARTS_HZ)
    return np.add.reduceat(power, starts, axis=1)
