"""Learn kernels from sounds by gradient ascent on their codes (Smith and Lewicki 2006)."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from auditory.corpus import Corpus, bundled
from auditory.errors import EarbenchError
from auditory.kernels.dictionary import RATE_HZ, Kernels, peak_frequencies_hz
from auditory.kernels.pursuit import THRESHOLD, pursue
from auditory.sound import Samples, Sound

_TRAINING_SENTENCES = 40
_FIRST_LENGTH = 100
_SHORTEST, _LONGEST = 32, 400
_PIECE = 3 * RATE_HZ
_MOST_ATOMS_PER_PIECE = 3000
_MOMENTUM = 0.7
_FIRST_STEP = 1.0
_RESIZE_EVERY = 25
_MOST_GROWTH = 20
_EDGE_ENERGY = 0.008


def bundled_split() -> tuple[Corpus, Corpus]:
    """The bundled sentences that the shipped dictionary learned from, and those that it never heard."""
    sentences = list(bundled("sentences").items())
    return dict(sentences[:_TRAINING_SENTENCES]), dict(sentences[_TRAINING_SENTENCES:])


def learn(
    sounds: Iterable[Sound],
    rng: np.random.Generator,
    *,
    count: int = 32,
    steps: int = 1000,
    progress: Callable[[Sequence[int]], Iterable[int]] = iter,
) -> Kernels:
    """Kernels in order of frequency. Each step codes a random 3 s of the sounds, joined at equal peaks."""
    resampled = (sound.resampled(RATE_HZ) for sound in sounds)
    parts = [(sound.samples / sound.peak).astype(np.float32) for sound in resampled if sound.peak > 0]
    if sum(map(len, parts)) < RATE_HZ:
        raise EarbenchError("Learning kernels takes at least a second of sound, and minutes are better.")
    stream = np.concatenate(parts)
    kernels = [_unit(np.hamming(_FIRST_LENGTH) * rng.standard_normal(_FIRST_LENGTH)) for _ in range(count)]
    velocities = [np.zeros(_FIRST_LENGTH) for _ in range(count)]
    for step in progress(range(steps)):
        start = rng.integers(max(len(stream) - _PIECE, 0) + 1)
        code = pursue(stream[start : start + _PIECE], kernels, THRESHOLD, max_atoms=_MOST_ATOMS_PER_PIECE)
        for index, kernel in enumerate(kernels):
            own = code.kernel == index
            amplitude = code.amplitude[own]
            under = code.residual[code.onset[own, None] + np.arange(len(kernel))]
            # Dividing by the atoms' energy lets rare and common kernels learn at one pace.
            gradient = amplitude @ under / (amplitude @ amplitude + 1)
            velocities[index] = _MOMENTUM * velocities[index] + (1 - _MOMENTUM) * gradient
            kernels[index] = _unit(kernel + _FIRST_STEP * (1 - step / steps) * velocities[index])
        if (step + 1) % _RESIZE_EVERY == 0:
            kernels = [_padded(_trimmed(kernel)) for kernel in kernels]
            velocities = [np.zeros(len(kernel)) for kernel in kernels]
    kernels = [_trimmed(kernel) for kernel in kernels]
    return tuple(kernels[index] for index in np.argsort(peak_frequencies_hz(kernels), kind="stable"))


def _unit(kernel: Samples) -> Samples:
    return kernel / np.linalg.norm(kernel)


def _trimmed(kernel: Samples) -> Samples:
    """Shorten each end while its outer tenth holds almost no energy."""
    for _ in ("start", "end"):
        while len(kernel) > _SHORTEST and np.square(kernel[: len(kernel) // 10]).sum() < _EDGE_ENERGY:
            kernel = kernel[1:]
        kernel = kernel[::-1]
    return _unit(kernel)


def _padded(kernel: Samples) -> Samples:
    """Room to grow at each end."""
    return np.pad(kernel, min(len(kernel) // 10, _MOST_GROWTH, (_LONGEST - len(kernel)) // 2))
