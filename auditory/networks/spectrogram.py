"""What the LSTM networks see: log magnitudes of half-second clips, in 20 ms frames that overlap by half."""

import torch
from torch import Tensor

RATE_HZ = 16_000
CLIP_SAMPLES = 8_000
BINS = 160
_FRAME = 2 * BINS
# About 35 dB below the mean power of a bin, for a clip whose RMS is 1. Silence maps to 0.
_FLOOR = 0.2
_WINDOW = torch.hann_window(_FRAME)


def rms(clips: Tensor) -> Tensor:
    return clips.square().mean(dim=-1, keepdim=True).sqrt().clamp(min=1e-20)


def log_magnitudes(clips: Tensor) -> Tensor:
    """From (clips, samples) to (clips, frames, bins). Scale the clips by their mixture's RMS first."""
    return torch.log1p(_spectra(clips)[:, :BINS].abs() / _FLOOR).transpose(1, 2).contiguous()


def resynthesise(logs: Tensor, clips: Tensor) -> Tensor:
    """Clips with these log magnitudes, and the phases of `clips`."""
    magnitudes = torch.expm1(logs.clamp(0, 20)).transpose(1, 2) * _FLOOR
    spectra = torch.nn.functional.pad(magnitudes, (0, 0, 0, 1)) * _spectra(clips).sgn()
    return torch.istft(spectra, _FRAME, BINS, window=_WINDOW, length=clips.shape[-1])


def _spectra(clips: Tensor) -> Tensor:
    return torch.stft(clips, _FRAME, BINS, window=_WINDOW, pad_mode="constant", return_complex=True)
