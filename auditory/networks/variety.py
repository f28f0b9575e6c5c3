"""Fresh mixtures of many voices, noises and SNRs, for an enhancer that is to meet speech it never heard."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from auditory.corpus import Corpus
from auditory.networks.spectrogram import CLIP_SAMPLES, RATE_HZ, rms
from auditory.noise import babble, speech_shaped_noise, white_noise
from auditory.sound import Sound, power_to_db_spl

#: A network that must remove all the noise removes unfamiliar speech with it.
REDUCTION_DB = 12.0
_SPEEDS = (0.75, 0.85, 0.92, 1, 1, 1.1, 1.2, 1.35, 1.5, 1.75)  # which move pitch and formants alike
_SNRS_DB = (-10, 0, 30)  # least, commonest and greatest
_SPEECH_COLOUR_DB, _NOISE_COLOUR_DB = 6.0, 5.0
_VOICES_PER_SENTENCE, _MOST_CLIPS, _NOISE_S = 4, 400, 60
_RIPPLES = torch.stack(
    [
        torch.cos(k * torch.pi * torch.linspace(0, 1, CLIP_SAMPLES // 2 + 1).sqrt()) / k**0.5
        for k in range(1, 7)
    ]
)


class Variety:
    """The `sentences` and a sample of the `clips`, in other voices, against steady noises and babble."""

    def __init__(self, sentences: Corpus, clips: Tensor, rng: np.random.Generator) -> None:
        speech = [sentence.sound for sentence in sentences.values()] * _VOICES_PER_SENTENCE
        speech += [
            Sound(clips[n].double().numpy(), RATE_HZ) for n in rng.permutation(len(clips))[:_MOST_CLIPS]
        ]
        self._speech = _joined(Sound(one.samples, round(one.rate_hz * rng.choice(_SPEEDS))) for one in speech)
        self._noise = _joined(
            [
                speech_shaped_noise(2 * _NOISE_S, RATE_HZ, rng, corpus=sentences),
                white_noise(_NOISE_S, RATE_HZ, rng),
                babble(_NOISE_S, rng, corpus=sentences),
            ]
        )

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Mixtures of RMS 1, and each with its noise turned down by `REDUCTION_DB`."""
        speech = _coloured_clips(self._speech, count, _SPEECH_COLOUR_DB, rng)
        noise = _coloured_clips(self._noise, count, _NOISE_COLOUR_DB, rng)
        noise *= 10 ** (-torch.from_numpy(rng.triangular(*_SNRS_DB, (count, 1))).float() / 20) / rms(noise)
        scale = rms(speech + noise)
        return (speech + noise) / scale, (speech + noise * 10 ** (-REDUCTION_DB / 20)) / scale


def _joined(sounds: Iterable[Sound]) -> Tensor:
    levelled = (sound.resampled(RATE_HZ).at_active_level(power_to_db_spl(1)) for sound in sounds)
    return torch.cat([torch.from_numpy(sound.samples).float() for sound in levelled])


def _coloured_clips(samples: Tensor, count: int, sd_db: float, rng: np.random.Generator) -> Tensor:
    """Random stretches, each through a smooth random filter, as of another microphone."""
    clips = samples.unfold(0, CLIP_SAMPLES, 1)[rng.integers(len(samples) - CLIP_SAMPLES, size=count)]
    gain_db = torch.from_numpy(rng.normal(0, sd_db, (count, len(_RIPPLES)))).float() @ _RIPPLES
    return torch.fft.irfft(torch.fft.rfft(clips) * 10 ** (gain_db / 20))
