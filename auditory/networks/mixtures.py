"""Targets mixed with distractors at 0 dB. Test distractors come from sentences that training never hears."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from auditory.corpus import Corpus, bundled
from auditory.errors import EarbenchError
from auditory.networks.spectrogram import CLIP_SAMPLES, RATE_HZ, log_magnitudes, rms
from auditory.networks.variety import Variety
from auditory.noise import babble, speech_excerpt, speech_shaped_noise
from auditory.sound import Sound

CONTEXT_REPEATS = 4
MAX_CLIPS = 10_000
_CLIP_S = CLIP_SAMPLES / RATE_HZ
_HELD_OUT_EVERY = 4
_QUIET_CLIP_DB = 15.0


def to_clips(sounds: Iterable[Sound]) -> Tensor:
    """Cut speech into clips of RMS 1 that overlap by half, and leave out those that are mostly pause."""
    clips = []
    for sound in sounds:
        for start_s in np.arange(0, max(sound.duration_s - _CLIP_S / 2, _CLIP_S / 2), _CLIP_S / 2):
            clip = sound.cut(start_s, start_s + _CLIP_S).resampled(RATE_HZ).placed(at_s=0, duration_s=_CLIP_S)
            if clip.level_db_spl > sound.active_level_db_spl - _QUIET_CLIP_DB:
                clips.append(torch.from_numpy(clip.samples).float())
            if len(clips) > MAX_CLIPS:
                raise EarbenchError(
                    f"Training takes up to {MAX_CLIPS * _CLIP_S / 120:.0f} minutes of speech."
                )
    if not clips:
        raise EarbenchError("There is no speech to train on.")
    stacked = torch.stack(clips)
    return stacked / rms(stacked)


def split_sentences() -> tuple[Corpus, Corpus]:
    """The bundled sentences that may be heard in training, and those held out."""
    sentences = bundled("sentences")
    held_out = {name: sentences[name] for name in list(sentences)[::_HELD_OUT_EVERY]}
    return {name: sentence for name, sentence in sentences.items() if name not in held_out}, held_out


@dataclass(frozen=True, eq=False)
class Probes:
    """One mixture for each target, scaled to RMS 1, and the target as it lies in that mixture."""

    mixed: Tensor
    clean: Tensor

    @cached_property
    def mixed_logs(self) -> Tensor:
        return log_magnitudes(self.mixed)

    @cached_property
    def clean_logs(self) -> Tensor:
        return log_magnitudes(self.clean)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """One seed's frozen data. `noise` is talker, babble or speech-shaped."""

    targets: Tensor
    noise: str
    seed: int

    @cached_property
    def train(self) -> Probes:
        return self._mix(split_sentences()[0], draw=0)

    @cached_property
    def test(self) -> Probes:
        return self._mix(split_sentences()[1], draw=1)

    @cached_property
    def variety(self) -> Variety:
        return Variety(split_sentences()[0], self.targets, np.random.default_rng(self.seed))

    def context(self, kind: str, rows: Tensor) -> Tensor | None:
        """What comes before a probe: the training mixture again and again, other mixtures, or nothing."""
        if kind == "single":
            return self.train.mixed_logs[rows].repeat(1, CONTEXT_REPEATS, 1)
        return self._other_mixtures[rows] if kind == "multiple" else None

    @cached_property
    def _other_mixtures(self) -> Tensor:
        heard = split_sentences()[0]
        return torch.cat([self._mix(heard, draw=2 + n).mixed_logs for n in range(CONTEXT_REPEATS)], dim=1)

    def _mix(self, sentences: Corpus, *, draw: int) -> Probes:
        rng = np.random.default_rng([self.seed, draw])
        distractors = torch.from_numpy(
            np.array([self._distractor(sentences, rng) for _ in self.targets])
        ).float()
        mixed = self.targets + distractors / rms(distractors)
        return Probes(mixed / rms(mixed), self.targets / rms(mixed))

    def _distractor(self, sentences: Corpus, rng: np.random.Generator) -> np.ndarray:
        if self.noise == "speech-shaped":
            return speech_shaped_noise(_CLIP_S, RATE_HZ, rng, corpus=sentences).samples
        speech = {"talker": speech_excerpt, "babble": babble}[self.noise](_CLIP_S, rng, corpus=sentences)
        return speech.resampled(RATE_HZ).placed(at_s=0, duration_s=_CLIP_S).samples
