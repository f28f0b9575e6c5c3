"""Sounds of any rate and level to atoms, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auditory.errors import EarbenchError
from auditory.kernels.archive import read_arrays, write_arrays
from auditory.kernels.dictionary import RATE_HZ, Kernels, pack, unpack
from auditory.kernels.pursuit import THRESHOLD, Code, pursue
from auditory.kernels.search import Integers
from auditory.sound import Samples, Sound, power_to_db_spl

#: The level of speech at RMS 0.1, which the threshold assumes.
CODING_DB_SPL = power_to_db_spl(0.1**2)
_LONGEST_S = 24 * 3600


@dataclass(frozen=True, eq=False)
class Spikes:
    """All that is needed to make a coded sound again. Onsets and frames count samples at 16 kHz."""

    kernels: Kernels
    kernel: Integers
    onset: Integers
    amplitude: Samples
    frames: int

    @classmethod
    def of(cls, code: Code, kernels: Kernels) -> "Spikes":
        return cls(kernels, code.kernel, code.onset, code.amplitude, len(code.residual))

    @property
    def kernels_per_s(self) -> float:
        return len(self.amplitude) * RATE_HZ / self.frames

    def sound(self) -> Sound:
        samples = np.zeros(self.frames)
        for kernel, onset, amplitude in zip(self.kernel, self.onset, self.amplitude, strict=True):
            taps = self.kernels[kernel]
            samples[onset : onset + len(taps)] += amplitude * taps
        return Sound(samples, RATE_HZ)

    def save(self, path: Path) -> None:
        atoms = {"kernel": self.kernel, "onset": self.onset, "amplitude": self.amplitude}
        write_arrays(path, {**pack(self.kernels), **atoms, "frames": np.array([self.frames])})

    @classmethod
    def load(cls, path: Path) -> "Spikes":
        kinds = dict.fromkeys(("kernel", "onset", "frames", "kernel_lengths"), "i")
        arrays = read_arrays(path, "a coded sound", **kinds, amplitude="f", kernel_samples="f")
        kernels, kernel, onset = unpack(arrays, path), arrays["kernel"], arrays["onset"]
        frames = int(arrays["frames"].sum())
        if not (
            len(kernel) == len(onset) == len(arrays["amplitude"])
            and 0 < frames <= _LONGEST_S * RATE_HZ
            and ((kernel >= 0) & (kernel < len(kernels)) & (onset >= 0)).all()
            and (onset <= frames - arrays["kernel_lengths"][kernel]).all()
        ):
            raise EarbenchError(f"{path.name} is damaged: its atoms do not fit its kernels or its length.")
        return cls(kernels, kernel, onset, arrays["amplitude"], frames)


def encode(
    sound: Sound, kernels: Kernels, *, threshold: float = THRESHOLD, kernels_per_s: float | None = None
) -> tuple[Spikes, Code]:
    """Code a mono sound at 16 kHz and its own level. `threshold` is scaled as if its RMS were 0.1."""
    sound = sound.resampled(RATE_HZ)
    if sound.peak > 0:
        threshold *= 10 ** ((sound.level_db_spl - CODING_DB_SPL) / 20)
    code = pursue(sound.samples, kernels, threshold, max_atoms=_budget(sound, kernels_per_s))
    return Spikes.of(code, kernels), code


def sparsened(sound: Sound, kernels: Sequence[Samples], *, kernels_per_s: float) -> Sound:
    """A mono sound made again from so many atoms a second, at 16 kHz."""
    sound = sound.resampled(RATE_HZ)
    # Silence around it lets atoms hang over the ends, so that a word's first consonant is coded as well.
    margin = max(map(len, kernels))
    code = pursue(np.pad(sound.samples, margin), kernels, 0, max_atoms=_budget(sound, kernels_per_s))
    return Sound(sound.samples - code.residual[margin:-margin], RATE_HZ)


def _budget(sound: Sound, kernels_per_s: float | None) -> int | None:
    return None if kernels_per_s is None else max(round(kernels_per_s * sound.duration_s), 1)
