"""Real parts for tests: a lab's database, a server process, and a participant who speaks the step protocol."""

import csv
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from flask import Flask

from app.cli import main
from app.running import catalogue
from app.store import sessions
from app.store.connection import transaction
from app.store.models import BoothRow, CalibrationRow, db


def earbench(*arguments, fails=False):
    """Run a command, and return what it printed."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output if fails else result.stdout


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Lab:
    app: Flask
    folder: Path

    def add(self, toml, name="study"):
        with self.app.app_context():
            return catalogue.add_study(toml, name)[1]

    def enrol(self, study="study", code=None, **profile):
        with self.app.app_context():
            (row,) = catalogue.enrol(catalogue.find_or_add(study), [code], **profile)
            return Participant(self, row.token, row.code)

    def start(self, toml, **profile):
        """Add a study and enrol one participant."""
        self.add(toml)
        return self.enrol(**profile)

    def change(self, table, **values):
        """In every row, behind the server's back."""
        with self.app.app_context(), transaction():
            db.session.query(table).update(values)

    def calibrate(self, left, right):
        """A calibrated booth. Returns the value of its browser's cookie."""
        with self.app.app_context(), transaction():
            calibration = CalibrationRow(booth_name="A", channels={"left": left, "right": right})
            db.session.add(BoothRow(name="A", token="paired", calibration=calibration))
        return "paired"

    def export(self, study="study"):
        earbench("export", study, "-o", self.folder / "export.csv")
        return read_rows(self.folder / "export.csv")


class Participant:
    def __init__(self, lab, token, code):
        self.lab, self.token, self.code = lab, token, code
        self.client = lab.app.test_client()
        self.url = f"/api/booth/{token}/step"

    def step(self):
        return self.client.get(self.url).json

    def post(self, step, choice, **more):
        return self.client.post(f"{self.url}/{step['id']}", json={"choice": choice, "rt_s": 0.5, **more})

    def to_trial(self):
        """Turn pages until a trial comes, or the end."""
        step = self.step()
        while step["kind"] == "page":
            step = self.post(step, step["choices"][0]["id"]).json
        return step

    def stored(self, step):
        """The trial's row in the database, which knows what the page must not."""
        with self.lab.app.app_context():
            return sessions.trial_at(sessions.participant_by_token(self.token).id, step["id"])

    def answer(self, right=True):
        """Answer the next trial rightly or wrongly, and return that trial's step."""
        step = self.to_trial()
        expected = self.stored(step).expected
        offered = [expected, ""] if step.get("typed") else [choice["id"] for choice in step["choices"]]
        choice = next(choice for choice in offered if (choice == expected) == right)
        assert self.post(step, choice).status_code == 200
        return step

    def finish(self, right=True):
        while self.to_trial()["kind"] != "done":
            self.answer(right)


def program(name, *folders):
    """The path of a program that `.ci/run` installs. Elsewhere, its absence skips the test."""
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return Path(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`earbench serve` on loopback, with this process's environment."""

    def __init__(self, *arguments):
        self.port, self.arguments = free_port(), arguments
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, stderr=None):
        command = [sys.executable, "-m", "app.cli", "serve", "--port", str(self.port), *self.arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        self.printed = ""
        while "/booth/" not in self.printed:
            line = self.process.stdout.readline()
            assert line, f"The server ended, having printed: {self.printed}"
            self.printed += line
        self.tour_link = self.printed.split()[-1]

    def kill(self):
        """Without warning, as a crash would. The output closes once the worker has gone too."""
        self.process.kill()
        self.process.communicate()

    @property
    def worker(self):
        return psutil.Process(self.process.pid).children()[-1]

    def link(self, participant):
        return f"{self.url}/booth/{participant.token}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()
