"""The sample-by-sample loops. Each takes up where its `state` left off, so a sound can come in pieces.

Tables are flat, with a row of CHANNELS after another. With strides known at compile time and channels
innermost, the compiler works on many channels per instruction.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CHANNELS = 96
#: The compression starts at the peak pressure of a tone of 80 dB SPL.
KNEE: Any = np.float32(np.sqrt(2) * 1e4)
#: Rows of a bank's coefficients. A pole takes two, real and imaginary.
TIP_GAIN, TIP_POLE, OUT_GAIN, OUT_POLE, TAIL_GAIN, TAIL_A1, TAIL_A2 = 0, 1, 3, 4, 6, 7, 8
COEFFICIENT_ROWS, STATE_ROWS = 9, 14
_TIP_STATE, _OUT_STATE, _TAIL_STATE = 0, 8, 12
# 120 dB below threshold. Without it, silence decays into subnormal numbers, on which many processors crawl.
_FAINT = np.float32(1e-6)
_ZERO: Any = np.float32(0)
_TWO = np.float32(2)

_compiled = njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
_inlined = njit(inline="always")


def aligned_zeros(*shape: int) -> Floats:
    """Starting on a cache line of 64 bytes. Vectors that straddle two slow the loops by more than half."""
    size = math.prod(shape)
    room = np.zeros(size + 16, dtype=np.float32)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)


@_inlined
def _one_pole(
    real: float, imaginary: float, table: Floats, pole: int, state: Floats, row: int, channel: int
) -> tuple[float, float]:
    pole_real, pole_imaginary = table[pole * CHANNELS + channel], table[(pole + 1) * CHANNELS + channel]
    last_real, last_imaginary = state[row * CHANNELS + channel], state[(row + 1) * CHANNELS + channel]
    real = real + pole_real * last_real - pole_imaginary * last_imaginary
    imaginary = imaginary + pole_real * last_imaginary + pole_imaginary * last_real
    state[row * CHANNELS + channel], state[(row + 1) * CHANNELS + channel] = real, imaginary
    return real, imaginary


@_inlined
def _two_poles(
    real: float, imaginary: float, table: Floats, pole: int, state: Floats, row: int, channel: int
) -> tuple[float, float]:
    once = _one_pole(real, imaginary, table, pole, state, row, channel)
    return _one_pole(once[0], once[1], table, pole, state, row + 2, channel)


@_inlined
def _tip(sample: float, table: Floats, state: Floats, channel: int) -> float:
    driven = sample * table[TIP_GAIN * CHANNELS + channel]
    twice = _two_poles(driven, _ZERO, table, TIP_POLE, state, _TIP_STATE, channel)
    return _two_poles(twice[0], twice[1], table, TIP_POLE, state, _TIP_STATE + 4, channel)[0]


@_inlined
def _tail(sample: float, table: Floats, state: Floats, channel: int) -> float:
    first, second = _TAIL_STATE * CHANNELS + channel, (_TAIL_STATE + 1) * CHANNELS + channel
    driven = sample * table[TAIL_GAIN * CHANNELS + channel]
    tail = driven + state[first]
    state[first] = _TWO * driven + state[second] - table[TAIL_A1 * CHANNELS + channel] * tail
    state[second] = driven - table[TAIL_A2 * CHANNELS + channel] * tail
    return tail


@_compiled
def high_pass(samples: NDArray[np.float64], gain: float, pole: float) -> Floats:
    passed = np.empty(len(samples), dtype=np.float32)
    last_in = last_out = 0.0
    for n, sample in enumerate(samples):
        last_in, last_out = sample, gain * (sample - last_in) + pole * last_out + _FAINT
        passed[n] = last_out
    return passed


@_compiled
def gammatone(samples: Floats, table: Floats, state: Floats, motion: Floats) -> None:
    for n, sample in enumerate(samples):
        for channel in range(CHANNELS):
            motion[n, channel] = _tip(sample, table, state, channel)


@_compiled
def mbpnl(samples: Floats, table: Floats, state: Floats, motion: Floats) -> None:
    for n, sample in enumerate(samples):
        for channel in range(CHANNELS):
            tail = _tail(sample, table, state, channel)
            motion[n, channel] = _tip(sample, table, state, channel) + tail * max(abs(tail), KNEE) / KNEE
        for channel in range(CHANNELS):
            both = motion[n, channel]
            compressed = np.copysign(min(abs(both), np.sqrt(KNEE * abs(both))), both)
            driven = compressed * table[OUT_GAIN * CHANNELS + channel]
            motion[n, channel] = _two_poles(driven, _ZERO, table, OUT_POLE, state, _OUT_STATE, channel)[0]


@_compiled
def hair_cells(motion: Floats, slow: np.float32, fast: np.float32, state: Floats) -> None:
    """In place: a half-wave rectifier and two smoothers, each moving by its share of the way."""
    for n in range(len(motion)):
        for channel in range(CHANNELS):
            once, twice = state[channel], state[CHANNELS + channel]
            once += slow * (max(motion[n, channel], _FAINT) - once)
            twice += fast * (once - twice)
            state[channel], state[CHANNELS + channel], motion[n, channel] = once, twice, twice


@_compiled
def add_energy(output: Floats, energy: Floats) -> None:
    for n in range(len(output)):
        for channel in range(CHANNELS):
            energy[channel] += output[n, channel] * output[n, channel]


@_compiled
def clipped_sums(output: Floats, floor: np.float32, ceiling: np.float32, rise: Floats) -> Floats:
    """For each block as long as `rise`: the clipped output's sum under that ramp, and its plain sum."""
    sums = np.zeros((len(output) // len(rise), 2 * CHANNELS), dtype=np.float32)
    for block in range(len(sums)):
        own = sums[block]
        for step, weight in enumerate(rise):
            row = output[block * len(rise) + step]
            for channel in range(CHANNELS):
                rate = min(max(row[channel], floor), ceiling)
                own[channel] += weight * rate
                own[CHANNELS + channel] += rate
    return sums.reshape(-1, 2, CHANNELS)
