"""How long the console's pages take in a lab of ten times the usual size.

python benchmarks/console.py [--listeners 1000]

One study has 1,000 simulated listeners and a million trials, and 100 others have 100 waiting each. Everyone in
the first counts as listening just now, 25 of them in 30 booths. The baseline is the one query that a page would
need if it totted up its listeners' trials afresh.
"""

import argparse
import os
import re
import statistics
import tempfile
import time

from export import fill

LIMIT_MS = 200
REPEATS = 9
STUDIES, WAITING, BOOTHS, BOOTHS_IN_USE = 100, 100, 30, 25
PASSWORD = "for a benchmark"
PAGES = [
    *("", "studies", "new-study", "booths", "booths/1", "recordings", "recordings/rhyme", "team"),
    *(f"studies/large{tab}" for tab in ("", "/edit", "/hear", "/hear/sound", "/hear/spectrogram", "/data")),
    *(f"studies/large/listeners{more}" for more in ("", "?page=20", "?search=99", "/cards", "/links.csv")),
    *("listeners/1", "listeners/1/qr.svg", "studies/tour/edit"),
]


def timed(work):
    """Milliseconds: CPU time of the first call, then the medians of CPU and wall time."""
    cpu_ms, wall_ms = [], []
    for _ in range(1 + REPEATS):
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        work()
        cpu_ms.append(1000 * (time.process_time() - cpu_s))
        wall_ms.append(1000 * (time.perf_counter() - wall_s))
    return cpu_ms[0], statistics.median(cpu_ms[1:]), statistics.median(wall_ms[1:])


def measure():
    from sqlalchemy import text, update

    from app.factory import create_app
    from app.lab import entry_path
    from app.running import catalogue
    from app.store.models import BoothRow, ParticipantRow, db, now

    app = create_app()
    with app.app_context():
        catalogue.find_or_add("tour")
        db.session.add_all(BoothRow(name=f"Booth {number}", token=str(number)) for number in range(BOOTHS))
        progress = {"stage": 2, "turn": 999, "done": 999, "right": 800, "trials": 999}
        db.session.execute(update(ParticipantRow).values(progress=progress, answered_at=now()))
        db.session.execute(
            update(ParticipantRow)
            .where(ParticipantRow.id <= BOOTHS_IN_USE)
            .values(booth_id=ParticipantRow.id)
        )
        db.session.commit()
        for number in range(STUDIES):
            catalogue.add_study('[[blocks]]\nconsent = "May we?"', f"other-{number}")
            catalogue.enrol(catalogue.existing(f"other-{number}"), [None] * WAITING)
        totals = text("select participant_id, count(*), avg(correct) from trial group by participant_id")
        _, baseline_ms, baseline_wall_ms = timed(lambda: db.session.execute(totals).all())
        welcome = entry_path()

    client = app.test_client()
    token = re.search(r'name="csrf_token" value="(.+?)"', client.get(welcome).text)[1]
    client.post(welcome, data={"csrf_token": token, "name": "a", "password": PASSWORD, "again": PASSWORD})

    def load(page):
        response = client.get(f"/lab/{page}")
        assert response.status_code == 200, page
        return len(response.data)

    print(f"{'ms':42}{'first CPU':>10}{'CPU':>8}{'wall':>8}{'baseline / CPU':>16}{'kB':>8}")
    print(f"{'baseline':52}{baseline_ms:8.1f}{baseline_wall_ms:8.1f}")
    slowest_ms = 0
    for page in PAGES:
        first_ms, cpu_ms, wall_ms = timed(lambda page=page: load(page))
        print(
            f"/lab/{page:37}{first_ms:10.1f}{cpu_ms:8.1f}{wall_ms:8.1f}{baseline_ms / cpu_ms:16.0f}"
            f"{load(page) / 1000:8.0f}",
            flush=True,
        )
        slowest_ms = max(slowest_ms, cpu_ms)
    print(f"The slowest page takes {slowest_ms:.0f} ms of CPU time; the limit is {LIMIT_MS}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=1000, help="each has taken 1,000 trials")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARBENCH_DATA"] = folder
        os.environ.pop("EARBENCH_DATABASE_URL", None)
        fill(options.listeners)
        measure()


if __name__ == "__main__":
    main()
