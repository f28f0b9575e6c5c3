"""Heavy work that the experimenter waits for runs in another process, so that no listener waits for it too.

A `ProcessPoolExecutor` would keep the server from stopping, and would outlive one that is killed.
"""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from app.factory import database
from app.running import catalogue
from auditory.errors import EarbenchError

Result = TypeVar("Result")
_IDLE_S = 600


class BusyError(EarbenchError):
    """Every process is at work."""


class _Worker:
    """A process that starts when it is needed."""

    process: BaseProcess | None = None

    def call(self, function: Callable[..., Result], arguments: tuple) -> Result:
        if not (self.process and self.process.is_alive()):
            self.pipe, far = multiprocessing.Pipe()
            self.process = multiprocessing.get_context("spawn").Process(target=_work, args=[far], daemon=True)
            with far:
                self.process.start()
        try:
            self.pipe.send((dict(os.environ), function, arguments))
            result, error = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process, error = None, EarbenchError("The work was cut short. Please try again.")
        if error:
            raise error
        return result


#: A busy one keeps a thread of the server waiting, and the booths need the rest.
_idle = [_Worker(), _Worker()]


def aside(function: Callable[..., Result], *arguments: Any) -> Result:
    """What `function(*arguments)` returns or raises. It has no app context there."""
    try:
        worker = _idle.pop()
    except IndexError:
        raise BusyError("Earbench is busy with an upload or a study. Please try again in a moment.") from None
    try:
        return worker.call(function, arguments)
    finally:
        _idle.append(worker)


def add_study(source: str, name: str) -> int:
    """Measures the study's levels and stores it. Returns the number of its version."""
    return aside(_add_study, source, name)


def _add_study(source: str, name: str) -> int:
    with database():
        return catalogue.add_study(source, name)[1].number


def _work(pipe: Connection) -> None:
    """Until the server's end of the pipe closes, or no work has come for a while."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server
    with suppress(EOFError, ConnectionError):
        while pipe.poll(_IDLE_S):
            environment, function, arguments = pipe.recv()
            os.environ.clear()
            os.environ.update(environment)  # which names the lab's folder and database
            try:
                pipe.send((function(*arguments), None))
            except Exception as error:
                error.add_note(traceback.format_exc())
                pipe.send((None, error))
