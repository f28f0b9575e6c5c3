"""Sets of kernels at 16 kHz: gammatones, the one learned from the bundled voice, and users' own."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from auditory.erb import erb_spaced_hz, erb_width_hz
from auditory.errors import EarbenchError
from auditory.kernels.archive import read_arrays, write_arrays
from auditory.sound import Samples

RATE_HZ = 16_000
MOST_KERNELS = 256
LONGEST_KERNEL = 4096
LEARNED = Path(__file__).with_name("learned.npz")

Kernels = tuple[Samples, ...]


def gammatones(count: int = 32, *, low_hz: float = 100.0, high_hz: float = 6000.0) -> Kernels:
    """Fourth-order gammatones, equally spaced in ERB number, each cut where 99.97% of its energy is past."""
    kernels = []
    for centre_hz in erb_spaced_hz(low_hz, high_hz, count):
        decay = 2 * np.pi * 1.019 * erb_width_hz(centre_hz)
        times_s = np.arange(1, int(10 / decay * RATE_HZ)) / RATE_HZ
        kernel = times_s**3 * np.exp(-decay * times_s) * np.cos(2 * np.pi * centre_hz * times_s)
        kernels.append(kernel / np.linalg.norm(kernel))
    return tuple(kernels)


def load_dictionary(name: str | Path) -> Kernels:
    """`learned`, `gammatone`, or a file from `save_dictionary`."""
    if name in ("learned", "gammatone"):
        return _shipped(str(name))
    if not Path(name).is_file():
        raise EarbenchError(f"There is no dictionary {name}. Give learned, gammatone or a file's path.")
    what = "a dictionary of kernels"
    return unpack(read_arrays(Path(name), what, kernel_samples="f", kernel_lengths="i"), Path(name))


def save_dictionary(kernels: Sequence[Samples], path: Path) -> None:
    write_arrays(path, pack(kernels))


def pack(kernels: Sequence[Samples]) -> dict[str, np.ndarray]:
    return {"kernel_samples": np.concatenate(kernels), "kernel_lengths": np.array(list(map(len, kernels)))}


def unpack(arrays: dict[str, np.ndarray], source: Path) -> Kernels:
    samples, lengths = arrays["kernel_samples"], arrays["kernel_lengths"]
    if not (0 < len(lengths) <= MOST_KERNELS and 0 < lengths.min() <= lengths.max() <= LONGEST_KERNEL):
        raise EarbenchError(
            f"{source.name} must hold 1 to {MOST_KERNELS} kernels, each of 1 to {LONGEST_KERNEL} samples."
        )
    kernels = tuple(np.split(samples.astype(float), np.cumsum(lengths)[:-1]))
    if lengths.sum() != len(samples) or not np.allclose([np.linalg.norm(kernel) for kernel in kernels], 1):
        raise EarbenchError(f"{source.name} is damaged: its kernels do not have unit norm.")
    return kernels


def peak_frequencies_hz(kernels: Sequence[Samples]) -> Samples:
    size = 2 * LONGEST_KERNEL
    return np.array([np.abs(np.fft.rfft(kernel, size)).argmax() for kernel in kernels]) * RATE_HZ / size


@cache
def _shipped(name: str) -> Kernels:
    return gammatones() if name == "gammatone" else load_dictionary(LEARNED)
