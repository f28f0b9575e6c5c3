"""Matching pursuit (Mallat and Zhang 1993) over kernels that may start at any sample."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from auditory.errors import EarbenchError
from auditory.kernels.search import BLOCK, SHIFTS, TAP_MULTIPLE, Integers, block_peaks, plant_tree, search
from auditory.sound import Samples

#: The thesis's stopping rule, meant for speech at RMS 0.1 and 16 kHz.
THRESHOLD = 0.1
# Bounds are worked out in single precision, on signals of unit norm. This covers their rounding.
_ROUNDING = 1e-4
_ATOMS_PER_CALL = 1 << 15  # Ctrl-C is noticed only between calls of the compiled loop
_MOST_ATOMS_PER_SAMPLE = 50


@dataclass(frozen=True, eq=False)
class Code:
    """Atoms in the order found. Atom i is `amplitude[i] * kernels[kernel[i]]`, from sample `onset[i]`."""

    kernel: Integers
    onset: Integers
    amplitude: Samples
    residual: Samples

    def __len__(self) -> int:
        return len(self.amplitude)

    def srr_db(self, atoms: ArrayLike | None = None) -> Samples:
        """The signal-to-residual ratio after so many atoms, by default all. NaN for silence."""
        # Each atom takes exactly its squared amplitude from the residual's energy.
        left = np.cumsum(np.r_[self.residual @ self.residual, np.square(self.amplitude[::-1])])[::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            return 10 * np.log10(left[0] / left[-1 if atoms is None else np.minimum(atoms, len(self))])


def pursue(
    samples: ArrayLike,
    kernels: Sequence[ArrayLike],
    threshold: float = THRESHOLD,
    *,
    max_atoms: int | None = None,
) -> Code:
    """Code one channel of samples with 1-D kernels of unit norm.

    Each step takes the largest |correlation| with the residual, among all kernels at all onsets where they
    fit wholly. It stops when that falls below `threshold`, or after `max_atoms`.
    """
    signal = _vector(samples, "The sound")
    if not (threshold > 0 or (threshold == 0 and max_atoms is not None)):
        raise EarbenchError(f"The threshold must be above 0, or 0 with a budget of atoms, not {threshold}.")
    if max_atoms is not None and max_atoms < 0:
        raise EarbenchError(f"The budget of atoms cannot be negative, but is {max_atoms}.")
    bank = _prepare(tuple(_vector(kernel, "A kernel").tobytes() for kernel in kernels))
    residual = np.pad(signal, (0, bank.fft_size))
    bounds = bank.first_bounds(residual, len(signal))
    state = (residual, len(signal), bounds, plant_tree(bounds), bank.shifted, bank.lengths, bank.reach)
    left = _MOST_ATOMS_PER_SAMPLE * len(signal) + 10**6 if max_atoms is None else int(max_atoms)
    batches = []
    while True:
        batches.append(search(*state, max(float(threshold), sys.float_info.min), min(left, _ATOMS_PER_CALL)))
        found = len(batches[-1][0])
        left -= found
        if not left and max_atoms is None:
            raise EarbenchError(f"A threshold of {threshold:g} is too low for this sound: raise it.")
        if found < _ATOMS_PER_CALL:
            kernel, onset, amplitude = map(np.concatenate, zip(*batches, strict=True))
            return Code(kernel, onset, amplitude, residual[: len(signal)])


def _vector(values: ArrayLike, what: str) -> Samples:
    vector = np.asarray(values, dtype=float)
    if vector.ndim != 1:
        raise EarbenchError(f"{what} must be one row of samples, but has the shape {vector.shape}.")
    if not np.isfinite(vector).all():
        raise EarbenchError(f"{what} holds samples that are not numbers.")
    return vector


@dataclass(frozen=True)
class _Bank:
    """What the search needs to know of a set of kernels."""

    lengths: Integers
    shifted: Samples  # (kernels, shifts, taps): each kernel delayed by 0 to 3 samples
    spectra: NDArray[np.complex64]  # conjugated, so that a product correlates
    reach: Samples  # (atom's kernel, block's offset, kernel): the most an atom of amplitude 1 adds to a cell

    @property
    def fft_size(self) -> int:
        return 2 * (self.spectra.shape[1] - 1)

    def first_bounds(self, padded: Samples, frames: int) -> Samples:
        """A bound for each (block, kernel), from correlating one stretch of the signal at a time."""
        bounds = np.zeros((frames // BLOCK + 1, len(self.lengths)))
        step = (self.fft_size - self.lengths.max()) // BLOCK
        for first in range(0, len(bounds), step):
            stretch = padded[first * BLOCK :][: self.fft_size]
            if norm := math.sqrt(np.einsum("i,i", stretch, stretch)):
                spectrum = fft.rfft((stretch / norm).astype(np.float32))
                rows = bounds[first : first + step]
                rows += block_peaks(fft.irfft(spectrum * self.spectra, overwrite_x=True), len(rows))
                rows += _ROUNDING
                rows *= norm
        return bounds


@lru_cache(maxsize=4)
def _prepare(kernel_bytes: tuple[bytes, ...]) -> _Bank:
    kernels = [np.frombuffer(kernel) for kernel in kernel_bytes]
    if not kernels:
        raise EarbenchError("Matching pursuit needs at least one kernel.")
    lengths = np.array([len(kernel) for kernel in kernels], np.int64)
    longest = int(lengths.max())
    shifted = np.zeros((len(kernels), SHIFTS, (longest // TAP_MULTIPLE + 2) * TAP_MULTIPLE))
    for index, kernel in enumerate(kernels):
        if abs((norm := np.linalg.norm(kernel)) - 1) > 1e-5:
            raise EarbenchError(f"Kernels must have unit norm, but that of kernel {index} is {norm:.6g}.")
        for shift in range(SHIFTS):
            shifted[index, shift, shift : shift + len(kernel)] = kernel
    taps = shifted[:, 0].astype(np.float32)
    spectra = fft.rfft(taps, 1 << max(4 * longest, 512).bit_length()).conj()
    return _Bank(lengths, shifted, spectra, _reach(taps))


def _reach(taps: NDArray[np.float32]) -> Samples:
    side = taps.shape[1] // BLOCK + 2
    size = fft.next_fast_len(2 * side * BLOCK, real=True)
    delayed, probes = fft.rfft(np.pad(taps, ((0, 0), (side * BLOCK, 0))), size), fft.rfft(taps, size).conj()
    peaks = np.array([block_peaks(fft.irfft(atom * probes, size), 2 * side) for atom in delayed], float)
    # An atom starts anywhere in its block, so a cell meets it at lags from two neighbouring blocks.
    return np.maximum(peaks[:, :-1], peaks[:, 1:]) + _ROUNDING
