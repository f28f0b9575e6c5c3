"""Runs one job's commands at low priority, in a process of its own: `python -m app.lab.worker FOLDER`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ORDER, PULSE, LOG, OUTCOME, OUTPUT = "order.json", "pulse", "log.txt", "outcome", "output"
_PULSE_S = 0.25


def work(folder: Path) -> None:
    """Removing the folder cancels the job, and whatever the job wrote meanwhile goes too."""
    try:
        order = json.loads((folder / ORDER).read_text())
        succeeded = all(_run(folder, command) for command in order["commands"])
        if succeeded and order["zipped"]:
            shutil.make_archive(str(folder / Path(order["file"]).stem), "zip", folder / OUTPUT)
        os.utime(folder / PULSE)
        (folder / "ending").write_text("ready" if succeeded else "failed")
        (folder / "ending").replace(folder / OUTCOME)
    except FileNotFoundError:
        shutil.rmtree(folder, ignore_errors=True)


def _run(folder: Path, arguments: list[str]) -> bool:
    command = [sys.executable, "-m", "app.cli", *arguments]
    with (
        (folder / LOG).open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as child,
    ):
        try:
            while True:
                os.utime(folder / PULSE)
                try:
                    return child.wait(_PULSE_S) == 0
                except subprocess.TimeoutExpired:
                    continue
        finally:
            child.kill()


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    work(Path(sys.argv[1]))
