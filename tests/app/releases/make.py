"""Writes this release's fixtures, from scripted participants: `python -m tests.app.releases.make VERSION`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from app.booth.routes import BOOTH_COOKIE
from app.factory import create_app
from app.studies.reading import PRESETS
from auditory.corpus import bundled
from tests.app.harness import Lab, earbench

HERE = Path(__file__).parent


def listen(person, until):
    while (step := person.to_trial())["kind"] == "trial" and not until(person.stored(step)):
        assert person.client.get(f"{step['audio']}?rate=44100").status_code == 200
        person.answer(right=step["id"] % 3 > 0)


def make(release, scratch):
    os.environ["EARBENCH_DATA"] = str(scratch)
    shutil.copytree(PRESETS, release / "studies")
    shutil.copy(HERE / "everything.toml", release / "studies")
    words = [shutil.copy(bundled("cvcv")[word].path, scratch) for word in ("dabo", "bipa", "puda")]
    earbench("recordings", "add", "own", *words)
    earbench("study", "add", HERE / "everything.toml")
    lab = Lab(create_app(), scratch)
    left = {"full_scale_db_spl": 104, "response": [[250, -3], [4000, 4]]}
    cookie = lab.calibrate(left, {"full_scale_db_spl": 102})

    in_booth = lab.enrol("everything", "simulated-1")
    in_booth.client.set_cookie(BOOTH_COOKIE, cookie)
    listen(in_booth, until=lambda _: False)
    halfway = lab.enrol("everything", "simulated-2", transducer="bluetooth", ear="left")
    listen(
        halfway,
        until=lambda trial: trial.block == "closed_set" and trial.track_value and trial.number % 6 == 0,
    )
    earbench("backup", "-o", release / "backup.zip")
    earbench("export", "everything", "-o", release / "trials.csv")
    halfway.finish()
    earbench("export", "everything", "-o", release / "finished.csv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(HERE / sys.argv[1], Path(folder))
