"""An export appears whole, or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from auditory.errors import EarbenchError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, alone in a scratch folder. It replaces `path` once the block has ended well."""
    if path.is_dir():
        raise EarbenchError(f"{path} is a folder. Give the name of a file.")
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill. It becomes the folder `path`, which may hold nothing yet, or the zip file `path`."""
    if path.suffix.lower() == ".zip":
        with whole_file(path) as archive:
            folder = archive.parent / "unpacked" / path.stem
            folder.mkdir(parents=True)
            yield folder
            Path(shutil.make_archive(str(archive), "zip", folder.parent, folder.name)).replace(archive)
        return
    path = path.resolve()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise EarbenchError(f"{path} is already in use. Name a new folder, or a .zip file.")
    with _scratch_beside(path) as scratch:
        folder = scratch / path.name
        folder.mkdir()
        yield folder
        if path.exists():
            path.rmdir()
        folder.rename(path)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        yield Path(scratch)
