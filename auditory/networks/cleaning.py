"""Runs a network over sound."""

import torch
from torch import Tensor

from auditory.networks.lstm import Network
from auditory.networks.spectrogram import CLIP_SAMPLES, RATE_HZ, log_magnitudes, resynthesise, rms
from auditory.sound import Sound

_HOP = CLIP_SAMPLES // 2
_CLIPS_AT_ONCE = 128


@torch.inference_mode()
def clean_clips(network: Network, clips: Tensor) -> Tensor:
    """Each clip keeps its scale, and comes out no louder than it went in."""
    cleaned = []
    for batch in clips.split(_CLIPS_AT_ONCE):
        scale = rms(batch)
        output = resynthesise(network(log_magnitudes(batch / scale)), batch)
        cleaned.append(output / rms(output).clamp(min=1) * scale)
    return torch.cat(cleaned)


def clean(network: Network, sound: Sound) -> Sound:
    """A mono sound of any rate and length, taken in cross-faded clips of the length that was trained."""
    if not sound.peak > 0:
        return sound
    samples = torch.from_numpy(sound.resampled(RATE_HZ).samples / sound.peak).float()
    hops = max(-(-len(samples) // _HOP), 2)
    padded = torch.nn.functional.pad(samples, (0, hops * _HOP - len(samples)))
    clips = clean_clips(network, padded.unfold(0, CLIP_SAMPLES, _HOP))
    fade_in = torch.hann_window(CLIP_SAMPLES)[:_HOP]
    joins = torch.lerp(clips[:-1, _HOP:], clips[1:, :_HOP], fade_in)
    joined = torch.cat([clips[0, :_HOP], joins.flatten(), clips[-1, _HOP:]])
    return Sound(joined.double().numpy() * sound.peak, RATE_HZ).like(sound)
