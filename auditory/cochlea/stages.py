"""The stages of the periphery, on arrays of shape (samples, 96) at 32 kHz. An RMS of 1 is 0 dB SPL."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditory.cochlea import loops
from auditory.cochlea.loops import CHANNELS, Floats, aligned_zeros
from auditory.erb import erb_number, erb_spaced_hz, erb_width_hz
from auditory.errors import EarbenchError
from auditory.sound import FULL_SCALE_DB_SPL, Sound

Bank = Literal["gammatone", "mbpnl"]

RATE_HZ = 32_000
CENTRES_HZ = erb_spaced_hz(266, 5141, CHANNELS)
#: The tip's gain in a healthy ear in quiet.
OPEN_LOOP_GAIN_DB = np.interp(erb_number(CENTRES_HZ), erb_number([266, 1016]), [30, 40])
GAIN_RANGE_DB = (-20.0, 80.0)

_MS = RATE_HZ // 1000
_PIECE = 16 * _MS  # stays in the processor's cache from one stage to the next
_RISE = (np.sin(np.pi / 2 * (np.arange(_MS) + 0.5) / _MS) ** 2).astype(np.float32)
_MIDDLE_EAR_HZ = 1000
_SLOW_SHARE, _FAST_SHARE = (np.float32(1 - math.exp(-2 * math.pi * hz / RATE_HZ)) for hz in (600, 3000))
_TIP_WIDTH_ERB = {"gammatone": 1.019, "mbpnl": 1.2}
_OUT_WIDTH_ERB = 2.0
_MAX_DB_SPL = 180.0  # squares of louder sounds would overflow
_TOLERANCE_DB, _MAX_PASSES = 0.05, 20


def middle_ear(sound: Sound) -> Floats:
    """Pressure after a high-pass with its corner, and a gain of 0 dB, at 1 kHz. Two ears are averaged."""
    if not (len(sound) and sound.peak < 10 ** ((_MAX_DB_SPL - FULL_SCALE_DB_SPL) / 20)):
        raise EarbenchError(
            f"The cochlea needs samples, all of them numbers and below {_MAX_DB_SPL:g} dB SPL. "
            f"A sine of peak 1 is {FULL_SCALE_DB_SPL:g} dB SPL."
        )
    samples = np.asarray(sound.samples, dtype=float)
    mono = Sound(samples if samples.ndim == 1 else samples.mean(axis=1), sound.rate_hz).resampled(RATE_HZ)
    warped = math.tan(math.pi * _MIDDLE_EAR_HZ / RATE_HZ)
    gain = 2 * 10 ** (FULL_SCALE_DB_SPL / 20) / (1 + warped)  # √2 for the filter, √2 from peak to RMS
    return loops.high_pass(np.ascontiguousarray(mono.samples), gain, (1 - warped) / (1 + warped))


def basilar_membrane(pressure: Floats, *, bank: Bank, gain_db: ArrayLike) -> Floats:
    """Each channel's motion. `gain_db` is the gain at the tip of the tuning curves: one value or 96."""
    motion, state = aligned_zeros(len(pressure), CHANNELS), aligned_zeros(loops.STATE_ROWS * CHANNELS)
    getattr(loops, bank)(pressure, _coefficients(bank, gain_db), state, motion)
    return motion


def hair_cells(motion: Floats) -> Floats:
    """A half-wave rectifier, then a low-pass with poles at 600 and 3000 Hz."""
    if np.shape(motion)[1:] != (CHANNELS,):
        raise EarbenchError(f"The hair cells need an array of shape (samples, {CHANNELS}).")
    output = np.array(motion, dtype=np.float32, order="C")
    loops.hair_cells(output, _SLOW_SHARE, _FAST_SHARE, aligned_zeros(2 * CHANNELS))
    return output


def efferent_gain_db(noise: Floats, *, target_db: NDArray[np.float64] | float) -> NDArray[np.float64]:
    """The MBPNL gain at which this pressure gives each hair cell an RMS of `target_db`, or comes nearest.

    Level rises smoothly with gain, so secant steps need a third of the passes that bisection does.
    """
    gain_db, slope = OPEN_LOOP_GAIN_DB, np.full(CHANNELS, 0.9)
    excess_db = _hair_cell_level_db(noise, gain_db) - target_db
    for _ in range(_MAX_PASSES):
        better_db = np.clip(gain_db - excess_db / slope, *GAIN_RANGE_DB)
        moving = (np.abs(excess_db) > _TOLERANCE_DB) & (better_db != gain_db)
        if not moving.any():
            break
        step_db, last_db = np.where(moving, better_db - gain_db, 0), excess_db
        gain_db = np.where(moving, better_db, gain_db)
        excess_db = _hair_cell_level_db(noise, gain_db) - target_db
        slope = np.clip((excess_db - last_db) / np.where(moving, step_db, 1), 0.02, 1.2)
    return gain_db


def rate_sums(
    pressure: Floats, *, bank: Bank, gain_db: ArrayLike, floor_db: float, ceiling_db: float
) -> Floats:
    """The hair cells' output, clipped to the rate window and summed by the millisecond, for `mean_rates_db`."""
    floor, ceiling = np.float32(10 ** (floor_db / 20)), np.float32(10 ** (ceiling_db / 20))
    sums = np.empty((len(pressure) // _MS, 2, CHANNELS), dtype=np.float32)
    for start, output in _hair_cell_pieces(pressure, bank, gain_db):
        sums[start // _MS : (start + _PIECE) // _MS] = loops.clipped_sums(output, floor, ceiling, _RISE)
    return sums


def mean_rates_db(sums: Floats, *, window_ms: int) -> Floats:
    """Of shape (frames, 96). Windows overlap by their cosine-squared ramps of 1 ms, and sum to one."""
    end = max(len(sums) - 1, 0) // window_ms * window_ms
    rising, plain = sums[: end + 1 : window_ms, 0], sums[: end + 1, 1]
    falling = plain[::window_ms] - rising
    flat = plain[:end].reshape(-1, window_ms, CHANNELS)[:, 1:].sum(axis=1)
    return 20 * np.log10((rising[:-1] + flat + falling[1:]) / (window_ms * _MS))


def stretched(rates_db: Floats, *, floor_db: float, ceiling_db: float) -> Floats:
    """Scaled so that the least rate lies at the floor and the greatest at the ceiling, over the last two axes."""
    least = rates_db.min(axis=(-2, -1), keepdims=True)
    span_db = rates_db.max(axis=(-2, -1), keepdims=True) - least
    # A flat response holds only rounding errors.
    scale = (ceiling_db - floor_db) / np.where(span_db > 1e-3, span_db, np.inf)
    return (rates_db - least) * scale + floor_db


def _hair_cell_pieces(pressure: Floats, bank: Bank, gain_db: ArrayLike) -> Iterator[tuple[int, Floats]]:
    """Each piece's first sample, and its output, which the next piece overwrites."""
    filter_bank, table = getattr(loops, bank), _coefficients(bank, gain_db)
    bank_state, cell_state = aligned_zeros(loops.STATE_ROWS * CHANNELS), aligned_zeros(2 * CHANNELS)
    buffer = aligned_zeros(_PIECE, CHANNELS)
    for start in range(0, len(pressure), _PIECE):
        piece = pressure[start : start + _PIECE]
        output = buffer[: len(piece)]
        filter_bank(piece, table, bank_state, output)
        loops.hair_cells(output, _SLOW_SHARE, _FAST_SHARE, cell_state)
        yield start, output


def _hair_cell_level_db(pressure: Floats, gain_db: ArrayLike) -> NDArray[np.float64]:
    energy = aligned_zeros(CHANNELS)
    for _, output in _hair_cell_pieces(pressure, "mbpnl", gain_db):
        loops.add_energy(output, energy)
    return 10 * np.log10(energy.astype(float) / len(pressure))


def _coefficients(bank: Bank, gain_db: ArrayLike) -> Floats:
    table, unit = aligned_zeros(loops.COEFFICIENT_ROWS, CHANNELS), _unit_coefficients(bank)
    table[:] = unit
    table[loops.TIP_GAIN] = unit[loops.TIP_GAIN] * 10 ** (np.asarray(gain_db) / 20)
    return table.ravel()


@cache
def _unit_coefficients(bank: Bank) -> NDArray[np.float64]:
    table = np.zeros((loops.COEFFICIENT_ROWS, CHANNELS))
    for gain_row, pole_row, order, width_erb in (
        (loops.TIP_GAIN, loops.TIP_POLE, 4, _TIP_WIDTH_ERB[bank]),
        (loops.OUT_GAIN, loops.OUT_POLE, 2, _OUT_WIDTH_ERB),
    ):
        pole = np.exp(2 * np.pi * (1j * CENTRES_HZ - width_erb * erb_width_hz(CENTRES_HZ)) / RATE_HZ)
        table[gain_row] = 2 * (1 - np.abs(pole)) ** order
        table[pole_row], table[pole_row + 1] = pole.real, pole.imag
    # A second-order Butterworth low-pass at the centre, times √2 for unit gain there.
    warped = np.tan(np.pi * CENTRES_HZ / RATE_HZ)
    scale = 1 + np.sqrt(2) * warped + warped**2
    table[loops.TAIL_GAIN] = np.sqrt(2) * warped**2 / scale
    table[loops.TAIL_A1] = 2 * (warped**2 - 1) / scale
    table[loops.TAIL_A2] = (1 - np.sqrt(2) * warped + warped**2) / scale
    return table
