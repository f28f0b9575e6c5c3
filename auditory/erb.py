"""The ERB scale of Glasberg and Moore (1990)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def erb_number(frequency_hz: ArrayLike) -> NDArray[np.float64]:
    return 21.4 * np.log10(1 + 0.00437 * np.asarray(frequency_hz, dtype=float))


def erb_number_to_hz(number: ArrayLike) -> NDArray[np.float64]:
    return (10 ** (np.asarray(number, dtype=float) / 21.4) - 1) / 0.00437


def erb_width_hz(frequency_hz: ArrayLike) -> NDArray[np.float64]:
    return 24.7 * (1 + 0.00437 * np.asarray(frequency_hz, dtype=float))


def erb_spaced_hz(low_hz: float, high_hz: float, count: int) -> NDArray[np.float64]:
    """`count` frequencies, equally spaced in ERB number, both ends included."""
    return erb_number_to_hz(np.linspace(erb_number(low_hz), erb_number(high_hz), count))
