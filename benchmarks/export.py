"""A million simulated trials from the database to each format, against pandas writing the same rows as CSV.

python benchmarks/export.py [--listeners 1000]
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

STUDY = """
[[blocks]]
paradigm = "drt"
trials_per_cell = 250
within = { noise_db_spl = [50, 60], snr_db = [0, 5] }
"""
FILES = {"bids": "bids.zip", "psych-ds": "psych.zip", "excel": "out.xlsx", "csv": "out.csv"}
# The least that a script would do: it adds none of the columns that describe the study, and guards no text.
PEER = """
import json, sqlite3, sys, pandas as pd
database = sqlite3.connect(sys.argv[1])
names = [row[1] for row in database.execute("pragma table_info(trial)") if row[1] != "recipe"]
trials = pd.read_sql(f"select {', '.join(names)} from trial", database)
trials.join(pd.DataFrame(map(json.loads, trials.pop("columns")))).to_csv(sys.argv[2], index=False)
"""


def fill(listeners):
    """One listener's trials are really drawn. Each copy gets times and hashes of its own."""
    import numpy as np

    from app.factory import database
    from app.running import catalogue
    from app.running.course import Course, Design
    from app.running.steps import Answer, Equipment, Progress
    from app.store.models import TrialRow, db, now

    with database():
        study, version = catalogue.add_study(STUDY, "large")
        course, progress, drawn = (
            Course(Design(study), participant="p", seat=0, equipment=Equipment()),
            Progress(),
            [],
        )
        while (step := course.step(progress)).kind != "done":
            course.answer(progress, step, Answer(step.view["choices"][0]["id"]))
            drawn += [vars(step.trial)] if step.trial else []
        rng, start = np.random.default_rng(0), now()
        for person in catalogue.enrol(catalogue.existing("large"), [None] * listeners):
            person.version_id, person.started_at, person.progress = version.id, start, {"trials": len(drawn)}
            answers = [
                trial
                | {"participant_id": person.id, "step": step, "session": 1, "plays": 1, "rate_hz": 48_000}
                | {"ear": "both", "response": trial["expected"], "correct": True, "late_s": 0.0}
                | {
                    "rt_s": round(rng.lognormal(), 3),
                    "audio_sha256": hashlib.sha256(rng.bytes(8)).hexdigest(),
                }
                | {"answered_at": start + timedelta(hours=person.id, seconds=2.753 * step)}
                for step, trial in enumerate(drawn)
            ]
            db.session.execute(TrialRow.__table__.insert(), answers)
        db.session.commit()


def measured(name, *arguments):
    """A process of its own, start-up included. Returns its CPU seconds."""
    wall_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    cpu_s, wall_s = usage.ru_utime + usage.ru_stime, time.perf_counter() - wall_s
    print(
        f"{name:9} {cpu_s:6.1f} s CPU {wall_s:6.1f} s wall {usage.ru_maxrss / 1024:6.0f} MB at most",
        flush=True,
    )
    return cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=1000, help="each takes 1,000 trials")
    parser.add_argument("--fill", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        fill(options.listeners)
        return
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EARBENCH_DATA"] = scratch
        os.environ.pop("EARBENCH_DATABASE_URL", None)
        # In another process, because a child's peak memory starts at its parent's.
        subprocess.run(
            [sys.executable, __file__, "--fill", "--listeners", str(options.listeners)], check=True
        )
        folder = Path(scratch)
        own_s = {
            name: measured(name, "-m", "app.cli", "export", "large", "-o", folder / file, "--format", name)
            for name, file in FILES.items()
        }
        peer_s = measured("pandas", "-c", PEER, folder / "earbench.sqlite", folder / "peer.csv")
        print(f"For CSV, pandas takes {peer_s / own_s['csv']:.2f} times as long")


if __name__ == "__main__":
    main()
