"""Montazeri's generalised Hebbian and anti-Hebbian networks (section 2.4).

Both have two inputs: a sound's features, and a memory of the sounds before it. The thesis's pseudo-code
cannot run as printed, so the memory and the test are Earbench's reading of it. Every function takes
any leading axes, and trains or tests one network for each place along them.
"""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from auditory.novel import NovelSounds
from auditory.sound import Samples
from auditory.spectra import hann

Rule = Literal["hebbian", "anti-hebbian"]
RULES: tuple[Rule, ...] = ("hebbian", "anti-hebbian")

SOUNDS = NovelSounds(duration_s=0.22, sd_db=10.0)
EPOCHS = 70
_SLOWER_FROM_EPOCH = 30
_WINDOW, _HOP, _BINS = 128, 64, 32
_MEMORY_KEPT = 0.9
_MOST_INHIBITION = 0.95
_RAMP_END = 0.1


def features(samples: Samples) -> Samples:
    """A sound's magnitude spectrogram up to 4 kHz, flattened, with its mean removed: 1,728 numbers."""
    pieces = sliding_window_view(samples, _WINDOW, axis=-1)[..., ::_HOP, :] * hann(_WINDOW)
    magnitudes = np.abs(fft.rfft(pieces)[..., 1 : _BINS + 1]).reshape(*samples.shape[:-1], -1)
    return magnitudes - magnitudes.mean(axis=-1, keepdims=True)


def train(rule: Rule, mixtures: Samples, rng: np.random.Generator) -> tuple[Samples, Samples]:
    """Learn from features of shape (..., repeats, features).

    Returns the weights (epochs + 1, ..., 2, 2) and the memory (epochs + 1, ..., features), before training
    and after each epoch.
    """
    inputs = _unit(mixtures)
    # The memory stays a blend of the inputs, so the loop needs only its share of each, and their products.
    products = inputs @ inputs.swapaxes(-1, -2)
    *networks, repeats, _ = inputs.shape
    blend = np.broadcast_to(np.eye(repeats)[-1], (*networks, repeats))
    weights = rng.random((*networks, 2, 2)) if rule == "hebbian" else _inhibited(np.zeros(networks))
    history = [(weights, blend)]
    for epoch in range(1, EPOCHS + 1):
        rate = 0.1 if epoch < _SLOWER_FROM_EPOCH else 0.05
        for index in range(repeats):
            likeness = np.sum(products[..., index, :] * blend, axis=-1)
            weights = (_sanger_step if rule == "hebbian" else _inhibition_step)(
                weights, _pair(likeness), rate
            )
            blend = _MEMORY_KEPT * blend + (1 - _MEMORY_KEPT) * np.eye(repeats)[index]
            blend /= np.sqrt(np.einsum("...i,...ij,...j", blend, products, blend))[..., None]
        history.append((weights, blend))
    all_weights, blends = map(np.array, zip(*history, strict=True))
    return all_weights, np.moveaxis(np.moveaxis(blends, 0, -2) @ inputs, -2, 0)


def outputs(weights: Samples, memory: Samples, heard: Samples) -> Samples:
    """Both outputs (..., 2, features) in training, when the second input is the memory itself."""
    return weights @ np.stack(np.broadcast_arrays(_unit(heard), memory), axis=-2)


def enhancement(weights: Samples, memory: Samples, samples: Samples) -> Samples:
    """How much further a fade moves the first output than it moves the input (the thesis's d).

    Above 0, the network makes a change in this sound stand out. Below 0, it plays the change down.
    """
    steady, faded = features(samples), features(samples * np.linspace(1, _RAMP_END, samples.shape[-1]))
    size = _norm(steady)
    steady, faded = steady / size, faded / size

    def response(heard: Samples) -> Samples:
        recalled = np.sum(memory * _unit(heard), axis=-1, keepdims=True) * heard
        return weights[..., 0, :1] * heard + weights[..., 0, 1:] * recalled

    return (_norm(response(steady) - response(faded)) - _norm(steady - faded))[..., 0]


def _sanger_step(weights: Samples, correlation: Samples, rate: float) -> Samples:
    driven = weights @ correlation
    return weights + rate * (driven - np.tril(driven @ weights.swapaxes(-1, -2)) @ weights)


def _inhibition_step(weights: Samples, correlation: Samples, rate: float) -> Samples:
    covariance = weights @ correlation @ weights
    shared = covariance[..., 0, 1] / np.sqrt(covariance[..., 0, 0] * covariance[..., 1, 1])
    lateral = weights[..., 0, 1] / weights[..., 0, 0] - rate * shared
    return _inhibited(np.clip(lateral, -_MOST_INHIBITION, _MOST_INHIBITION))


def _inhibited(lateral: Samples) -> Samples:
    """Where two outputs settle when each feeds the other with this weight."""
    return _pair(lateral) / (1 - np.square(lateral))[..., None, None]


def _pair(off_diagonal: Samples) -> Samples:
    return np.eye(2) + np.asarray(off_diagonal)[..., None, None] * (1 - np.eye(2))


def _norm(vectors: Samples) -> Samples:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _unit(vectors: Samples) -> Samples:
    return vectors / _norm(vectors)
