"""Synthetic stand-ins for the four noises of Karslioglu's railway station."""

import numpy as np
from scipy import fft

from auditory.corpus import Corpus
from auditory.kernels.dictionary import RATE_HZ
from auditory.noise import babble, speech_excerpt, white_noise
from auditory.sound import Samples, Sound

_DURATION_S = 30
_FRAMES = _DURATION_S * RATE_HZ
_ANNOUNCER_PITCH = 1.3
_REVERBERATION_S = 1.2
_BOGIE_PERIOD_S = 0.8


def station_noises(corpus: Corpus, rng: np.random.Generator) -> dict[str, Sound]:
    """Half a minute of each at 16 kHz, with the voices taken from `corpus`."""
    return {
        "babble": babble(_DURATION_S, rng, corpus=corpus).resampled(RATE_HZ),
        "announcement": _announcement(corpus, rng),
        "train": _train(rng),
        "white": white_noise(_DURATION_S, RATE_HZ, rng),
    }


def _announcement(corpus: Corpus, rng: np.random.Generator) -> Sound:
    """A higher voice through an overdriven horn loudspeaker, in a hall."""
    speech = speech_excerpt(_DURATION_S * _ANNOUNCER_PITCH + 1, rng, corpus=corpus)
    voice = Sound(speech.samples, round(speech.rate_hz * _ANNOUNCER_PITCH)).resampled(RATE_HZ).samples
    horn = _band(voice[:_FRAMES], 300, 3500)
    hall = rng.standard_normal(_FRAMES) * 10 ** (-3 * _times_s() / _REVERBERATION_S)
    hall[0] = np.linalg.norm(hall)  # the direct sound is as strong as its echoes
    return Sound(fft.irfft(fft.rfft(np.tanh(horn / (3 * horn.std()))) * fft.rfft(hall)), RATE_HZ)


def _train(rng: np.random.Generator) -> Sound:
    """Rumble, hiss, pairs of wheels over a rail joint, and brakes that squeal now and then."""
    times_s = _times_s()
    rumble, hiss, knock = (
        _band(rng.standard_normal(_FRAMES), *edges_hz) for edges_hz in ((30, 250), (500, 5000), (150, 1500))
    )
    wheels = np.sum([np.exp(-((times_s - lag_s) % _BOGIE_PERIOD_S) / 0.02) for lag_s in (0, 0.13)], axis=0)
    squeal = np.sin(2 * np.pi * 2900 * times_s + 20 * np.sin(2 * np.pi * 1.7 * times_s))
    braking = np.maximum(np.sin(2 * np.pi * times_s / 5), 0) ** 2
    return Sound(rumble + 0.4 * hiss + 3 * wheels * knock + 0.7 * braking * squeal, RATE_HZ)


def _times_s() -> Samples:
    return np.arange(_FRAMES) / RATE_HZ


def _band(samples: Samples, low_hz: float, high_hz: float) -> Samples:
    """Band-passed with slopes of 12 dB an octave, at unit RMS."""
    squares = np.square(fft.rfftfreq(_FRAMES, 1 / RATE_HZ))
    filtered = fft.irfft(
        fft.rfft(samples) * squares / np.hypot(squares, low_hz**2) / np.hypot(squares, high_hz**2)
    )
    return filtered / filtered.std()
