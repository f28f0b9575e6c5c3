"""A user's own listener: any function from a sound and the choices to a choice."""

import importlib
import runpy
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from app.paradigms._task import Paradigm, View
from app.rehearsal.hearing import Hear
from auditory.errors import EarbenchError
from auditory.sound import Sound


@dataclass(frozen=True)
class OwnModel:
    """`source` is the function, or its address, from which each process loads it once."""

    name: str
    source: Hear | tuple[str, str]

    @classmethod
    def at(cls, address: str) -> "OwnModel":
        """From `file.py:function` or `module:function`."""
        place, _, function = address.rpartition(":")
        if place.endswith(".py"):
            if not Path(place).is_file():
                raise EarbenchError(f"There is no file {place}.")
            return cls(f"{Path(place).stem}:{function}", (str(Path(place).resolve()), function))
        return cls(address, (place, function))

    @classmethod
    def of(cls, function: Hear) -> "OwnModel":
        return cls(f"python:{getattr(function, '__name__', type(function).__name__)}", function)

    def check(self, task: Paradigm, view: View) -> None:
        """What it can do is its own affair."""

    def load(self) -> Hear:
        return _load(*self.source) if isinstance(self.source, tuple) else self.source

    def ear(self, task: Paradigm, *, memory: tuple, rng: np.random.Generator) -> Hear:
        function = self.load()

        def hear(sound: Sound, choices: list[str]) -> str | None:
            try:
                return function(sound, choices)
            except Exception as error:
                raise EarbenchError(f"The listener {self.name} failed.\n{_own_traceback(error)}") from error

        return hear


@cache
def _load(place: str, name: str) -> Hear:
    is_file = place.endswith(".py")
    # As Python does for a script and for -m, so that the user's other modules are found.
    sys.path.append(str(Path(place).parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    except Exception as error:
        raise EarbenchError(f"Cannot load {place}.\n{_own_traceback(error)}") from error
    if not callable(names.get(name)):
        raise EarbenchError(f"{place} has no function '{name}'.")
    return names[name]


def _own_traceback(error: Exception) -> str:
    """Without the frames of Earbench and of Python's loaders."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if frame.filename not in (__file__, importlib.__file__) and not frame.filename.startswith("<frozen")
    ]
    return "".join(report.format()).rstrip()
