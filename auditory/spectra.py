"""Fourier tools that stimuli share."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from auditory.sound import Samples, Sound

_OVERLAP = 4


def fast_length(frames: int) -> int:
    """A quick FFT length of at least `frames`.

    SciPy's own choice may change between releases, and every stored noise would change with it.
    """
    unit = 1 << max(frames.bit_length() - 4, 0)
    return next(unit * factor for factor in (8, 9, 10, 12, 15, 16) if unit * factor >= frames)


def hann(size: int) -> Samples:
    """The periodic Hann window."""
    return np.sin(np.pi * np.arange(size) / size) ** 2


def _hop_frames(hop_ms: int, rate_hz: int) -> int:
    # Whole frames per millisecond keep the FFT quick at 22.05 and 44.1 kHz.
    return hop_ms * max(round(rate_hz / 1000), 1)


def short_time_spectra(sound: Sound, *, hop_ms: int) -> NDArray[np.complex128]:
    """Spectra (windows, bins) of a mono sound in Hann windows four hops long, four over every sample."""
    hop = _hop_frames(hop_ms, sound.rate_hz)
    margin = (_OVERLAP - 1) * hop
    padded = np.pad(sound.samples, (margin, margin + (-len(sound) % hop)))
    return fft.rfft(sliding_window_view(padded, _OVERLAP * hop)[::hop] * hann(_OVERLAP * hop))


def window_places(windows: int, rate_hz: int, *, hop_ms: int) -> tuple[Samples, Samples]:
    """The times in seconds of so many short-time spectra, and the frequencies in Hz of their bins."""
    hop = _hop_frames(hop_ms, rate_hz)
    return (np.arange(windows) + 1 - _OVERLAP / 2) * hop / rate_hz, fft.rfftfreq(_OVERLAP * hop, 1 / rate_hz)


def masked(sound: Sound, gain: Callable[[Samples, Samples], NDArray], *, hop_ms: int) -> Sound:
    """Scale the short-time spectra by `gain(times_s, frequencies_hz)`, of shape (windows, bins)."""
    hop = _hop_frames(hop_ms, sound.rate_hz)
    spectra = short_time_spectra(sound, hop_ms=hop_ms)
    spectra *= gain(*window_places(len(spectra), sound.rate_hz, hop_ms=hop_ms))
    window = hann(_OVERLAP * hop)
    pieces = fft.irfft(spectra, overwrite_x=True)
    pieces *= window * hop / np.square(window).sum()
    pieces = pieces.reshape(len(pieces), _OVERLAP, hop)
    hops = sum(pieces[_OVERLAP - 1 - part : len(pieces) - part, part] for part in range(_OVERLAP))
    return Sound(np.ravel(hops)[: len(sound)], sound.rate_hz)
