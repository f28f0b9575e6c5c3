"""Work through many sound files. One that fails is named, the rest go on, and the command ends with status 1."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from app.cli._progress import with_progress
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from auditory.sound import Sound

Loaded = TypeVar("Loaded")


class Batch:
    def __init__(self) -> None:
        self.skipped: list[str] = []

    def load(
        self, files: Iterable[Path], read: Callable[[Path], Loaded], description: str
    ) -> Iterator[tuple[Path, Loaded]]:
        usable = 0
        for file in with_progress(list(files), description):
            try:
                loaded = read(file)
            except (EarbenchError, OSError) as error:
                self.skipped.append(str(error))
                click.echo(f"Skipped: {error}", err=True)
            else:
                usable += 1
                yield file, loaded
        if not usable:
            raise EarbenchError("None of the files could be used.")

    def sounds(self, paths: Iterable[Path], description: str = "Reading") -> Iterator[tuple[Path, "Sound"]]:
        """The sounds in these files and folders."""
        from auditory.files import read_mono, sound_files

        return self.load(sound_files(paths), read_mono, description)

    def finish(self) -> None:
        if self.skipped:
            raise EarbenchError(f"The work is done, but without {len(self.skipped)} of the files.")


def distinct_names(files: Iterable[Path]) -> dict[Path, str]:
    """Each file's name without its suffix. Of two that would share one, the later gets a number."""
    names: dict[Path, str] = {}
    taken = set()
    for file in files:
        name, copy = file.stem, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{file.stem}-{copy}"
        taken.add(name.casefold())
        names[file] = name
    return names
