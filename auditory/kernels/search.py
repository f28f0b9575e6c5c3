"""The compiled loop of matching pursuit.

A cell is one kernel at 16 neighbouring onsets. No correlations are kept, only an upper bound on each
cell's largest. Subtracting an atom raises the bounds near it by the most that it could have added. The
cell with the highest bound is computed afresh from the residual, and if it still stands highest, it holds
the atom that a full search would pick.

The bounds of a block (all kernels at the same onsets) have their maximum in a leaf of a tournament tree.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from auditory.sound import Samples

BLOCK = 16
SHIFTS = 4
#: Kernels are padded with zeros to a multiple of this, which vector instructions take whole.
TAP_MULTIPLE = 8

# Sums may be reordered, which lets them run in vector registers.
_VECTOR_SUMS = {"reassoc", "contract"}

Integers = NDArray[np.int64]


@njit(cache=True, nogil=True, inline="always")
def _correlate(residual: Samples, start: int, shifted: Samples, taps: int, out: Samples) -> None:
    """A kernel's correlation at 16 onsets: four shifts of it against four of the residual, in registers."""
    k0, k1, k2, k3 = shifted[0], shifted[1], shifted[2], shifted[3]
    r0, r1, r2, r3 = residual[start:], residual[start + 4 :], residual[start + 8 :], residual[start + 12 :]
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = 0.0
    for tap in range(taps):
        w, x, y, z = k0[tap], k1[tap], k2[tap], k3[tap]
        a, b, c, d = r0[tap], r1[tap], r2[tap], r3[tap]
        a0, a1, a2, a3 = a0 + a * w, a1 + a * x, a2 + a * y, a3 + a * z
        b0, b1, b2, b3 = b0 + b * w, b1 + b * x, b2 + b * y, b3 + b * z
        c0, c1, c2, c3 = c0 + c * w, c1 + c * x, c2 + c * y, c3 + c * z
        d0, d1, d2, d3 = d0 + d * w, d1 + d * x, d2 + d * y, d3 + d * z
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a0, a1, a2, a3, b0, b1, b2, b3
    out[8], out[9], out[10], out[11], out[12], out[13], out[14], out[15] = c0, c1, c2, c3, d0, d1, d2, d3


@njit(cache=True, nogil=True, inline="always")
def _refresh(tree: Integers, bits: Integers, first: int, last: int) -> None:
    """Bring the tree up to date after the bounds of these blocks have changed."""
    leaves = len(tree) // 2
    for block in range(first, last + 1):
        highest = 0
        for bound in bits[block]:
            highest = max(highest, bound)
        tree[leaves + block] = highest
    first, last = (leaves + first) >> 1, (leaves + last) >> 1
    while first:
        for node in range(first, last + 1):
            tree[node] = max(tree[2 * node], tree[2 * node + 1])
        first, last = first >> 1, last >> 1


@njit(cache=True, nogil=True)
def plant_tree(bounds: Samples) -> Integers:
    leaves = 1
    while leaves < len(bounds):
        leaves *= 2
    tree = np.zeros(2 * leaves, np.int64)
    _refresh(tree, bounds.view(np.int64), 0, len(bounds) - 1)
    return tree


@njit(cache=True, nogil=True, inline="always")
def _highest_block(tree: Integers) -> int:
    leaves, node = len(tree) // 2, 1
    while node < leaves:
        node = 2 * node + (tree[2 * node] != tree[1])
    return node - leaves


@njit(cache=True, nogil=True, fastmath=_VECTOR_SUMS)
def search(
    residual: Samples,
    frames: int,
    bounds: Samples,
    tree: Integers,
    shifted: Samples,
    lengths: Integers,
    reach: Samples,
    threshold: float,
    budget: int,
) -> tuple[Integers, Integers, Samples]:
    """Take up to `budget` atoms out of the residual, and return their kernels, onsets and amplitudes."""
    kernels, onsets, amplitudes = np.empty(budget, np.int64), np.empty(budget, np.int64), np.empty(budget)
    # Floats that are not negative sort as their bits do, and a maximum of integers vectorises.
    bits = bounds.view(np.int64)
    behind = reach.shape[1] // 2
    correlations = np.empty(BLOCK)
    found = 0
    while found < budget:
        block, kernel = _highest_block(tree), 0
        while bits[block, kernel] != tree[1]:
            kernel += 1
        if bounds[block, kernel] < threshold:
            break
        start, length = block * BLOCK, lengths[kernel]
        taps = (length + SHIFTS + TAP_MULTIPLE - 2) // TAP_MULTIPLE * TAP_MULTIPLE
        _correlate(residual, start, shifted[kernel], taps, correlations)
        amplitude, onset = 0.0, start
        for offset in range(min(BLOCK, frames - length + 1 - start)):
            if abs(correlations[offset]) > abs(amplitude):
                amplitude, onset = correlations[offset], start + offset
        bounds[block, kernel] = abs(amplitude)
        _refresh(tree, bits, block, block)
        if bits[block, kernel] != tree[1] or abs(amplitude) < threshold:
            continue
        kernels[found], onsets[found], amplitudes[found] = kernel, onset, amplitude
        found += 1
        _add(residual[onset : onset + length], -amplitude, shifted[kernel, 0])
        first, last = max(block - behind, 0), min((onset + length - 1) // BLOCK, len(bounds) - 1)
        _add(
            bounds[first : last + 1].ravel(), abs(amplitude), reach[kernel, first - block + behind :].ravel()
        )
        _refresh(tree, bits, first, last)
    return kernels[:found], onsets[:found], amplitudes[:found]


@njit(cache=True, nogil=True, inline="always")
def _add(total: Samples, scale: float, values: Samples) -> None:
    for index in range(len(total)):
        total[index] += scale * values[index]


@njit(cache=True, nogil=True)
def block_peaks(values: NDArray[np.float32], blocks: int) -> NDArray[np.float32]:
    """The largest magnitude in each of the first blocks of each row, as (blocks, rows)."""
    peaks = np.empty((blocks, len(values)), np.int32)
    for row in range(len(values)):
        bits = values[row].view(np.int32)
        for block in range(blocks):
            peak = 0
            for offset in range(BLOCK):
                peak = max(peak, bits[block * BLOCK + offset] & 0x7FFFFFFF)
            peaks[block, row] = peak
    return peaks.view(np.float32)
