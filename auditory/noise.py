"""Maskers: white noise, speech-shaped noise, running speech and babble. The caller sets their levels."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from auditory.corpus import Corpus, Utterance, bundled
from auditory.errors import EarbenchError
from auditory.files import read_mono
from auditory.sound import Samples, Sound
from auditory.spectra import fast_length, hann

_SPEECH_DB_SPL = 65.0
_SPECTRUM_WINDOW_S = 0.064
_BLOCK_S = 0.01
_PAUSE_BELOW_MEAN_DB = 20.0
_LEAST_SPEECH_SHARE = 0.7

Utterances = tuple[Utterance, ...]


def white_noise(duration_s: float, rate_hz: int, rng: np.random.Generator) -> Sound:
    return Sound(0.01 * rng.standard_normal(round(duration_s * rate_hz)), rate_hz)


def speech_shaped_noise(
    duration_s: float, rate_hz: int, rng: np.random.Generator, *, corpus: Corpus | None = None
) -> Sound:
    """Gaussian noise with the long-term spectrum of `corpus`, by default the bundled sentences."""
    frames = round(duration_s * rate_hz)
    size = fast_length(frames)
    spectrum = rng.standard_normal(2 * (size // 2 + 1)).view(np.complex128)
    spectrum *= _bin_gains(_utterances(corpus), size, rate_hz)
    return Sound(fft.irfft(spectrum, size, overwrite_x=True)[:frames], rate_hz)


def speech_excerpt(duration_s: float, rng: np.random.Generator, *, corpus: Corpus | None = None) -> Sound:
    """A random stretch of running speech that is not mostly pause, at the corpus's rate."""
    utterances = _utterances(corpus)
    speech = _running_speech(utterances)
    frames, block = round(duration_s * speech.rate_hz), round(_BLOCK_S * speech.rate_hz)
    starts = _spoken_starts(utterances, max(-(-frames // block), 1))
    start = int(starts[rng.integers(len(starts))]) * block
    head = speech.samples[start : start + frames]
    # An excerpt that outlasts the corpus goes on from its beginning.
    tail = np.resize(speech.samples[: frames - len(head)], frames - len(head))
    return Sound(np.concatenate([head, tail]), speech.rate_hz)


def babble(
    duration_s: float, rng: np.random.Generator, *, corpus: Corpus | None = None, talkers: int = 8
) -> Sound:
    """Excerpts of running speech, added at equal levels."""
    if talkers < 1:
        raise EarbenchError(f"Babble needs at least one talker, not {talkers}.")
    voices = [speech_excerpt(duration_s, rng, corpus=corpus).at_level(_SPEECH_DB_SPL) for _ in range(talkers)]
    return sum(voices[1:], voices[0]).gain(-10 * np.log10(talkers))


def _utterances(corpus: Corpus | None) -> Utterances:
    """A corpus in a form that the caches below can take as their key."""
    utterances = tuple((bundled("sentences") if corpus is None else corpus).values())
    if not utterances:
        raise EarbenchError("A masker cannot be made from a corpus with no recordings.")
    return utterances


@lru_cache(maxsize=4)
def _running_speech(utterances: Utterances) -> Sound:
    """The recordings end to end at one rate and level, without the silence around them."""
    rate_hz = utterances[0].sound.rate_hz
    # Read afresh and joined as they come, so that the corpus is in memory only once.
    joined = bytearray()
    for utterance in utterances:
        sound = read_mono(utterance.path).resampled(rate_hz)
        joined += sound.cut(*sound.active_span_s).ramped(0.002).at_level(_SPEECH_DB_SPL).samples.tobytes()
    return Sound(np.frombuffer(joined), rate_hz)


@lru_cache(maxsize=4)
def _long_term_spectrum(utterances: Utterances) -> tuple[Samples, Samples]:
    """Frequencies in Hz and their power, by Welch's method."""
    speech = _running_speech(utterances)
    size = fast_length(round(_SPECTRUM_WINDOW_S * speech.rate_hz))
    pieces = sliding_window_view(np.pad(speech.samples, size // 2), size)[:: size // 2]
    batches = np.array_split(pieces, len(pieces) // 256 + 1)
    power = np.sum([np.square(np.abs(fft.rfft(batch * hann(size)))).sum(axis=0) for batch in batches], axis=0)
    return fft.rfftfreq(size, 1 / speech.rate_hz), power


@lru_cache(maxsize=32)
def _bin_gains(utterances: Utterances, size: int, rate_hz: int) -> Samples:
    power = np.interp(fft.rfftfreq(size, 1 / rate_hz), *_long_term_spectrum(utterances), right=0)
    power[0] = 0
    return 0.005 * size * np.sqrt(power / power.sum())


@lru_cache(maxsize=4)
def _spoken_blocks(utterances: Utterances) -> NDArray[np.bool_]:
    speech = _running_speech(utterances)
    energy = np.add.reduceat(
        np.square(speech.samples), np.arange(0, len(speech), round(_BLOCK_S * speech.rate_hz))
    )
    return energy > energy.mean() * 10 ** (-_PAUSE_BELOW_MEAN_DB / 10)


@lru_cache(maxsize=64)
def _spoken_starts(utterances: Utterances, blocks: int) -> NDArray[np.intp]:
    """The blocks at which an excerpt so many blocks long holds enough speech, or the most there is."""
    spoken = _spoken_blocks(utterances)
    running = np.cumsum(np.r_[0, np.resize(spoken, len(spoken) + blocks - 1)])
    counts = running[blocks:] - running[:-blocks]
    return np.flatnonzero(counts >= min(_LEAST_SPEECH_SHARE * blocks, 0.9 * counts.max()))
