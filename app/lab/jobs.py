"""Exports, reports and rehearsals. Each is made by `worker` in a folder, which is all of its state."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from app.folders import data_folder
from app.lab import words
from app.lab.worker import LOG, ORDER, OUTCOME, OUTPUT, PULSE
from app.store import roster, studies
from app.store.models import StudyRow

_DEAD_AFTER_S = 120
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_STUDY = "{study}"


class Product(NamedTuple):
    file: str
    commands: list[list[str]]
    is_report: bool = False


def _export(file: str, *options: str) -> Product:
    return Product(file, [["export", _STUDY, "-o", file, *options]])


PRODUCTS = {
    **{
        name: _export(f"{name}.csv", "--table", name)
        for name in ("trials", "sessions", "thresholds", "dictionary")
    },
    "excel": _export("data.xlsx", "--format", "excel"),
    "bids": _export("bids.zip", "--format", "bids"),
    "psych-ds": _export("psych-ds.zip", "--format", "psych-ds"),
    "report": Product(
        "report.zip", [["export", _STUDY, "-o", "trials.csv"], ["analyze", "trials.csv", "-o", OUTPUT]], True
    ),
    "rehearsal": Product("rehearsal.zip", [["power", _STUDY, "-o", OUTPUT]], True),
}


@dataclass(frozen=True)
class Job:
    folder: Path
    product: Product
    state: str  # "working", "ready" or "failed"
    started_at: datetime
    is_current: bool

    @property
    def file(self) -> Path:
        return self.folder / self.product.file

    @property
    def complaint(self) -> str:
        """The command's own last words."""
        log = self.folder / LOG
        text = log.read_text(encoding="utf-8", errors="replace").strip() if log.exists() else ""
        if not text or not (self.folder / OUTCOME).exists():
            return "The work was cut short. Please try again."
        _, is_plain, message = f"\n{text}".rpartition("\nError: ")
        message = re.sub(r"^Invalid value for '--(\w+)'", lambda option: words.label(option[1]), message)
        return message if is_plain else text.splitlines()[-1]


def jobs_of(study: StudyRow) -> dict[str, Job]:
    """The latest job for each product."""
    jobs, stamps = {}, _stamps(study)
    for path in sorted(_folder(study).glob(f"*/*/{ORDER}")):
        folder, name = path.parent, path.parent.parent.name
        try:
            started_at = datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)
            is_current = json.loads(path.read_text())["stamp"] == stamps[name]
            jobs[name] = Job(folder, PRODUCTS[name], _state(folder), started_at, is_current)
        except (FileNotFoundError, json.JSONDecodeError):  # being removed, or written, at this moment
            continue
    return jobs


def start(study: StudyRow, name: str, options: Sequence[str] = ()) -> None:
    """`options` go to the last command. Does nothing while the same product is being made."""
    if (job := jobs_of(study).get(name)) and job.state == "working":
        return
    shutil.rmtree(_folder(study) / name, ignore_errors=True)
    folder, product = _folder(study) / name / secrets.token_hex(6), PRODUCTS[name]
    folder.mkdir(parents=True)
    *first, last = ([study.name if word == _STUDY else word for word in line] for line in product.commands)
    order = {
        "commands": [*first, [*last, *options]],
        "file": product.file,
        "zipped": product.is_report,
        "stamp": _stamps(study)[name],
    }
    (folder / PULSE).touch()
    (folder / ORDER).write_text(json.dumps(order))
    search_path = os.pathsep.join(
        filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    )
    own = {"EARBENCH_DATA": str(data_folder()), "PYTHONPATH": search_path, "PYTHONUTF8": "1"}
    worker = subprocess.Popen(
        [sys.executable, "-m", "app.lab.worker", str(folder)],
        env=os.environ | _ONE_THREAD | own,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
    )
    threading.Thread(target=worker.wait, daemon=True).start()


def discard(study: StudyRow) -> None:
    """Remove all that was made from the study's data, and cancel what is being made."""
    shutil.rmtree(_folder(study), ignore_errors=True)


def _folder(study: StudyRow) -> Path:
    """A restored backup may give the id to another study."""
    return data_folder() / "made" / f"{study.id}-{study.created_at:%Y%m%d%H%M%S}"


def _stamps(study: StudyRow) -> dict[str, object]:
    data = roster.data_stamp(study.id)
    return {**dict.fromkeys(PRODUCTS, data), "rehearsal": studies.latest_version(study.id).digest}


def _state(folder: Path) -> str:
    if (folder / OUTCOME).exists():
        return (folder / OUTCOME).read_text()
    return "working" if time.time() - (folder / PULSE).stat().st_mtime < _DEAD_AFTER_S else "failed"
