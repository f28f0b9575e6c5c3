"""Files that outlast a power cut: write them under a scratch name, then put them in place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def durable_file(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO]:
    """Like `path.open`, but what was written is on the disk when the block ends."""
    with path.open(mode, **options) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def put_in_place(scratch: Path, place: Path) -> None:
    """Rename a file or a folder, for good. It replaces a file, but never a folder that holds any."""
    if scratch.is_dir():
        _sync_folder(scratch)
    scratch.replace(place)
    _sync_folder(place.parent)
    _sync_folder(place.parent.parent)  # since the parent may be new too


def _sync_folder(folder: Path) -> None:
    if os.name == "posix" and os.access(folder, os.R_OK):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
