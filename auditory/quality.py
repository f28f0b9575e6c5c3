"""How far a processed sound keeps the intelligibility or quality of its reference.

Each measure takes two mono sounds of one rate and length, and gives None for a clip too short to judge.
"""

import math
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from auditory.errors import EarbenchError
from auditory.sound import Samples, Sound

Measure = Callable[[Sound, Sound], float | None]

_STOI_RATE_HZ = 10_000
_HOP = 128
_WINDOW = np.hanning(2 * _HOP + 2)[1:-1]
_SEGMENT = 30  # frames: 384 ms
_SILENT_BELOW_PEAK_DB = 40.0
_CLIP = 1 + 10 ** (15 / 20)
_THIRD_OCTAVE_BINS = np.rint(150 * 2 ** ((np.arange(16) - 0.5) / 3) * 4 * _HOP / _STOI_RATE_HZ).astype(int)
_TINY = 1e-300

_WIDE_BAND_HZ = 16_000
# PESQ's C code has room for 50 utterances, and overruns its memory beyond that.
_LONGEST_PESQ_S = 15.0
_SHORTEST_OPINION_S = 1.0


def stoi(reference: Sound, processed: Sound) -> float | None:
    """Short-time objective intelligibility (Taal and others 2011), up to 1. Needs about 0.4 s of speech."""
    pair = _aligned(reference, processed, _STOI_RATE_HZ)
    if pair.shape[1] <= _SEGMENT * _HOP:
        return None
    frames = _frames(pair)
    energy = _dot(frames[0], frames[0])
    frames = frames[:, energy > energy.max() * 10 ** (-_SILENT_BELOW_PEAK_DB / 10)]
    if frames.shape[1] <= _SEGMENT:
        return None
    spoken = np.zeros((2, frames.shape[1] + 1, _HOP))
    spoken[:, :-1] += frames[..., :_HOP]
    spoken[:, 1:] += frames[..., _HOP:]
    spectra = fft.rfft(_frames(spoken.reshape(2, -1)), 4 * _HOP)[..., : _THIRD_OCTAVE_BINS[-1]]
    power = np.add.reduceat(
        np.square(spectra.real) + np.square(spectra.imag), _THIRD_OCTAVE_BINS[:-1], axis=2
    )
    clean, heard = sliding_window_view(np.sqrt(power).transpose(0, 2, 1).copy(), _SEGMENT, axis=2)
    gain = np.sqrt(_dot(clean, clean)) / (np.sqrt(_dot(heard, heard)) + 1e-150)
    heard = np.minimum(heard * gain[..., None], _CLIP * clean)
    heard -= heard.mean(axis=2, keepdims=True)
    clean = clean - clean.mean(axis=2, keepdims=True)
    return float(np.mean(_dot(clean, heard) / np.sqrt(_dot(clean, clean) * _dot(heard, heard) + _TINY)))


def pesq(reference: Sound, processed: Sound) -> float | None:
    """Wide-band PESQ (ITU-T P.862.2), from 1 to 4.64. A long clip gets the mean of its parts."""
    require("pesq")
    import pesq as itu

    pair = _aligned(reference, processed, _WIDE_BAND_HZ)
    if reference.duration_s < _SHORTEST_OPINION_S:
        return None
    parts = np.array_split(pair, math.ceil(reference.duration_s / _LONGEST_PESQ_S), axis=1)
    scores = [
        itu.pesq(_WIDE_BAND_HZ, *part, mode="wb", on_error=itu.PesqError.RETURN_VALUES)
        for part in parts
        if part.any(axis=1).all()
    ]
    # Negative values are error codes, such as that for finding no speech.
    scores = [score for score in scores if score > 0]
    return float(np.mean(scores)) if scores else None


def visqol(reference: Sound, processed: Sound) -> float | None:
    """ViSQOL (Hines and others 2015) in its speech mode, from 1 to 5."""
    require("visqol")
    pair = _aligned(reference, processed, _WIDE_BAND_HZ)
    if reference.duration_s < _SHORTEST_OPINION_S or not pair.any(axis=1).all():
        return None
    pair /= np.abs(pair).max()
    try:
        return float(_visqol_model().measure_from_arrays(*pair, _WIDE_BAND_HZ).moslqo)
    except ValueError:  # it found too little speech
        return None


MEASURES: dict[str, Measure] = {"stoi": stoi, "pesq": pesq, "visqol": visqol}
_MODULES = {"stoi": (), "pesq": ("pesq",), "visqol": ("visqol", "ai_edge_litert")}
_HOW_TO_INSTALL = {
    "pesq": "PESQ is not installed. Read the ITU's notice on its use, then run: pip install pesq",
    "visqol": 'ViSQOL is not installed. Run: pip install "visqol-python[lattice]"',
}


def installed(name: str) -> bool:
    return all(find_spec(module) for module in _MODULES[name])


def require(name: str) -> None:
    """Say how to get the measure of this name, unless it is there."""
    if not installed(name):
        raise EarbenchError(_HOW_TO_INSTALL[name])


@cache
def _visqol_model() -> Any:
    from visqol import VisqolApi

    model = VisqolApi()
    model.create(mode="speech", use_lattice_model=True)
    return model


def _aligned(reference: Sound, processed: Sound, rate_hz: int) -> Samples:
    """Both sounds as the rows of one array."""
    if (reference.rate_hz, (len(reference),)) != (processed.rate_hz, processed.samples.shape) or (
        reference.samples.ndim != 1
    ):
        raise EarbenchError("Only mono sounds of one rate and length can be compared.")
    pair = np.array([reference.samples, processed.samples], dtype=float)
    if not np.isfinite(pair).all():
        raise EarbenchError("A sound to be compared holds samples that are not numbers.")
    if reference.rate_hz == rate_hz:
        return pair
    return np.array([soxr.resample(samples, reference.rate_hz, rate_hz) for samples in pair])


def _frames(pair: Samples) -> Samples:
    # As in the authors' code, a frame that ends on the last sample is left out.
    return sliding_window_view(pair[:, :-1], 2 * _HOP, axis=1)[:, ::_HOP] * _WINDOW


def _dot(first: Samples, second: Samples) -> Samples:
    return np.einsum("...i,...i->...", first, second)
