"""Dictionaries and codes on disk: NumPy archives of plain numbers, so that loading one runs no code."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array

from auditory.errors import EarbenchError

_MOST_BYTES = 1 << 30


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:  # given a name, NumPy would add a suffix to it
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_arrays(path: Path, what: str, **kinds: str) -> dict[str, np.ndarray]:
    """The named 1-D arrays, each of a NumPy kind ("f" or "i"). `what` says what the file should be."""
    refusal = EarbenchError(f"{path.name} is not {what} that Earbench wrote.")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise refusal
            arrays = {name: read_array(archive.open(f"{name}.npy"), allow_pickle=False) for name in kinds}
    except (BadZipFile, EOFError, KeyError, MemoryError, ValueError, zlib.error) as error:
        raise refusal from error
    for name, array in arrays.items():
        if array.ndim != 1 or array.dtype.kind != kinds[name] or not np.isfinite(array).all():
            raise refusal
    return arrays
