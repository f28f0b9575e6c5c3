"""The compiled loop of matching pursuit.

A cell is one kernel at 16 neighbouring onsets. No correlations are kept, only an upper bound on each
cell's largest. Subtracting an atom raises the bounds near it by the most that it could have added. The
cell with the highest bound is measured afresh from the residual, and if it still stands highest, it holds
the atom that a full search would pick.

The bounds of a block (all kernels at the same onsets) have their maximum in a leaf of a tournament tree.
Indices are cast to `uintp` where that spares numba a test for negative ones.
"""

import numpy as np
from numba import njit, uintp
from numpy.typing import NDArray

from auditory.sound import Samples

BLOCK = 16
SHIFTS = 4
#: Kernels are padded with zeros to a multiple of this, which vector instructions take whole.
TAP_MULTIPLE = 8

# Sums may be reordered, which lets them run in vector registers.
_VECTOR_SUMS = {"reassoc", "contract"}
_BOUND, _WINNER = 0, 1
# Bounds are compared by their bits: floats that are not negative sort alike, and integers vectorise better.
_STALE = 1  # the last bit marks a bound that an atom has raised since it was measured
_MAGNITUDE = (1 << 63) - 1 - _STALE
# Stale cells within so many blocks, and above this share of the highest bound, would soon be measured
# anyway. Doing it while their samples are in the cache keeps the time linear on long sounds.
_NEAR, _SOON = 8, 0.85

Integers = NDArray[np.int64]


@njit(inline="always")
def _correlate(residual: Samples, start: int, shifted: Samples, kernel: int, taps: int, out: Samples) -> None:
    """A kernel's correlation at 16 onsets: four shifts of it against four of the residual, in registers."""
    row = uintp(kernel)
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = 0.0
    for tap in range(taps):
        w, x = shifted[row, 0, tap], shifted[row, 1, tap]
        y, z = shifted[row, 2, tap], shifted[row, 3, tap]
        a, b = residual[uintp(start + tap)], residual[uintp(start + tap + 4)]
        c, d = residual[uintp(start + tap + 8)], residual[uintp(start + tap + 12)]
        a0, a1, a2, a3 = a0 + a * w, a1 + a * x, a2 + a * y, a3 + a * z
        b0, b1, b2, b3 = b0 + b * w, b1 + b * x, b2 + b * y, b3 + b * z
        c0, c1, c2, c3 = c0 + c * w, c1 + c * x, c2 + c * y, c3 + c * z
        d0, d1, d2, d3 = d0 + d * w, d1 + d * x, d2 + d * y, d3 + d * z
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a0, a1, a2, a3, b0, b1, b2, b3
    out[8], out[9], out[10], out[11], out[12], out[13], out[14], out[15] = c0, c1, c2, c3, d0, d1, d2, d3


@njit(inline="always")
def _block_bound(bits: Integers, block: int) -> int:
    highest = 0
    for kernel in range(bits.shape[1]):
        highest = max(highest, bits[uintp(block), kernel])
    return highest


@njit(inline="always")
def _refresh(tree: Integers, bits: Integers, first: int, last: int) -> None:
    """Play the tournament again after the bounds of these blocks have changed."""
    leaves = len(tree) // 2
    for block in range(first, last + 1):
        tree[uintp(leaves + block), _BOUND] = _block_bound(bits, block)
    first, last = leaves + first, leaves + last
    while first != last:
        first, last = first >> 1, last >> 1
        for node in range(first, last + 1):
            child = uintp(2 * node + (tree[uintp(2 * node + 1), _BOUND] > tree[uintp(2 * node), _BOUND]))
            tree[uintp(node), _BOUND], tree[uintp(node), _WINNER] = tree[child, _BOUND], tree[child, _WINNER]
    node, bound, winner = first, tree[first, _BOUND], tree[first, _WINNER]
    while node > 1:
        rival_bound, rival = tree[uintp(node ^ 1), _BOUND], tree[uintp(node ^ 1), _WINNER]
        # Written as arithmetic, since the processor cannot guess this branch.
        winner += (rival_bound + (node & 1) > bound) * (rival - winner)
        node, bound = node >> 1, max(bound, rival_bound)
        tree[uintp(node), _BOUND], tree[uintp(node), _WINNER] = bound, winner


@njit(cache=True, nogil=True)
def plant_tree(bounds: Samples) -> Integers:
    """Node n has the children 2n and 2n + 1, and node 1 is the root. Of equals, the earlier block wins."""
    leaves = 1
    while leaves < len(bounds):
        leaves *= 2
    tree = np.zeros((2 * leaves, 2), np.int64)
    for block in range(len(bounds)):
        tree[leaves + block, _WINNER] = block
    _refresh(tree, bounds.view(np.int64), 0, len(bounds) - 1)
    return tree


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
    bits, correlations, due = bounds.view(np.int64), np.empty(BLOCK), np.empty(len(lengths), np.int64)
    correlation_bits = correlations.view(np.int64)

    def measure(block: int, kernel: int) -> None:
        start, length = block * BLOCK, lengths[uintp(kernel)]
        taps = (length + SHIFTS + TAP_MULTIPLE - 2) // TAP_MULTIPLE * TAP_MULTIPLE
        _correlate(residual, start, shifted, kernel, taps, correlations)
        highest = 0
        for offset in range(BLOCK):
            fits = start + offset + length <= frames
            highest = max(highest, fits * (correlation_bits[offset] & _MAGNITUDE))
        bits[uintp(block), uintp(kernel)] = highest

    found, behind = 0, reach.shape[1] // 2
    while found < budget and tree[1, _BOUND] >= _bits(threshold):
        block, expected, kernel = tree[1, _WINNER], tree[1, _BOUND], 0
        for other in range(len(lengths)):
            kernel = max(kernel, (bits[block, other] == expected) * other)
        soon = _bits(max(_SOON * bounds[block, kernel], threshold))
        measure(block, kernel)
        first, last = max(block - _NEAR, 0), min(block + _NEAR, len(bounds) - 1)
        if bits[block, kernel] >= expected:
            offset = np.abs(correlations[: frames - lengths[kernel] + 1 - block * BLOCK]).argmax()
            onset, amplitude, length = block * BLOCK + offset, correlations[offset], lengths[kernel]
            kernels[found], onsets[found], amplitudes[found] = kernel, onset, amplitude
            found += 1
            _add(residual[onset : onset + length], -amplitude, shifted[kernel, 0])
            first, last = max(block - behind, 0), min((onset + length - 1) // BLOCK, len(bounds) - 1)
            _loosen(
                bounds[first : last + 1].ravel(),
                abs(amplitude),
                reach[kernel, first - block + behind :].ravel(),
            )
        for near in range(first, last + 1):
            for index in range(_list_stale(bits, near, soon, due)):
                measure(near, due[index])
        _refresh(tree, bits, first, last)
    return kernels[:found], onsets[:found], amplitudes[:found]


@njit(inline="always")
def _bits(value: float) -> np.int64:
    return np.float64(value).view(np.int64) & _MAGNITUDE


@njit(inline="always")
def _loosen(bounds: Samples, amplitude: float, reach: Samples) -> None:
    _add(bounds, amplitude, reach)
    bits = bounds.view(np.int64)
    for cell in range(len(bits)):
        bits[cell] |= _STALE


@njit(inline="always")
def _list_stale(bits: Integers, block: int, least: np.int64, kernels: Integers) -> int:
    """Write down a block's kernels whose bounds are stale and at least this high, and count them."""
    count = 0
    if _block_bound(bits, block) >= least:
        for kernel in range(bits.shape[1]):
            kernels[uintp(count)] = kernel
            count += (bits[uintp(block), kernel] >= least) & bits[uintp(block), kernel] & _STALE
    return count


@njit(inline="always")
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
