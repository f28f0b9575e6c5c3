"""A user's own listener: any function from a sound and the choices to a choice."""

import importlib
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear
from auditory.errors import EarbenchError
from auditory.sound import Sound


class Address(NamedTuple):
    place: str  # a file's path, or a module's name
    function: str
    folder: str  # where the user's other modules lie
    changed_ns: int = 0  # so that a file edited since its last use is loaded again


@dataclass(frozen=True)
class OwnModel:
    """`source` is the function, or its address, from which each process loads it once."""

    name: str
    source: Hear | Address

    @classmethod
    def at(cls, address: str) -> "OwnModel":
        """From `file.py:function` or `module:function`."""
        place, _, function = address.rpartition(":")
        if not place.endswith(".py"):
            return cls(address, Address(place, function, str(Path.cwd())))
        path = Path(place).expanduser().resolve()
        if not path.is_file():
            raise EarbenchError(f"There is no file {place}.")
        source = Address(str(path), function, str(path.parent), path.stat().st_mtime_ns)
        return cls(f"{path.stem}:{function}", source)

    @classmethod
    def of(cls, function: Hear) -> "OwnModel":
        return cls(f"python:{getattr(function, '__name__', type(function).__name__)}", function)

    def check(self, task: Paradigm, view: View) -> None:
        """What it can do is its own affair."""

    def load(self) -> Hear:
        return _load(self.source) if isinstance(self.source, Address) else self.source

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        function = self.load()

        def hear(sound: Sound, choices: list[str]) -> str | None:
            try:
                return function(sound, choices)
            except Exception as error:
                raise EarbenchError(f"The listener {self.name} failed.\n{_own_traceback(error)}") from error

        return hear


@cache
def _load(address: Address) -> Hear:
    place = address.place
    sys.path.append(address.folder)
    try:
        module = _run(Path(place)) if place.endswith(".py") else importlib.import_module(place)
    except Exception as error:
        raise EarbenchError(f"Cannot load {place}.\n{_own_traceback(error)}") from error
    if not callable(function := getattr(module, address.function, None)):
        raise EarbenchError(f"{place} has no function '{address.function}'.")
    return function


def _run(path: Path) -> ModuleType:
    """Under a name of its own, so that a file called `whisper.py` hides no package."""
    module = ModuleType(f"earbench_listener_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _own_traceback(error: Exception) -> str:
    """Without the frames of Earbench and of Python's loaders."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if frame.filename not in (__file__, importlib.__file__) and not frame.filename.startswith("<frozen")
    ]
    return "".join(report.format()).rstrip()
