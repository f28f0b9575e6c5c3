"""How long a listener waits from an answer to the next sound while the console does its heaviest work.

python -m benchmarks.disturbance

A real server runs on loopback. The baseline is the same listener while the console is idle.
"""

import io
import json
import os
import re
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

import numpy as np
import soundfile
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from auditory.corpus import bundled
from tests.app.harness import Server

PASSWORD = "for a benchmark"
PAUSE_S = 0.05
TAKES = 1000
STUDY = '[[blocks]]\nparadigm = "drt"\ntrials_per_cell = 1000\nwithin = { snr_db = [0, 1, 2, 3, 4] }'
DRAFT = f'{STUDY}\nsettings = {{ processing = "vocoded" }}'


class Desk:
    """The experimenter's browser."""

    def __init__(self, welcome):
        self.url, _, path = welcome.partition("/lab/")
        self.open = build_opener(HTTPCookieProcessor()).open
        self.token = re.search(r'name="csrf_token" value="(.+?)"', self.get(path).decode())[1]
        self.form(path, name="a", password=PASSWORD, again=PASSWORD)()

    def get(self, path):
        return self.open(f"{self.url}/lab/{path}").read()

    def form(self, path, **fields):
        """Returns the function that sends it."""
        boundary, body = encode_multipart({"csrf_token": self.token, **fields})
        headers = {"X-Earbench": "1", "Content-Type": f"multipart/form-data; boundary={boundary}"}
        return lambda: self.open(Request(f"{self.url}/lab/{path}", body, headers)).read()


def as_file(name, data):
    return FileStorage(io.BytesIO(data), name)


def takes():
    """Two seconds each, at 44.1 kHz."""
    words = list(bundled("rhyme").values())
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number in range(TAKES):
            sound = words[number % len(words)].sound.placed(at_s=0.5, duration_s=2).resampled(44_100)
            soundfile.write(wav := io.BytesIO(), sound.samples, sound.rate_hz, format="WAV")
            archive.writestr(f"word{number}.wav", wav.getvalue())
    return file.getvalue()


def at_once(threads, tasks):
    def attempt(task):
        try:
            task()
        except HTTPError as error:
            assert error.code == 503, error.read()  # the console says that it is busy

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(attempt, tasks))


def print_cards(desk):
    page = desk.get("studies/study/listeners/cards").decode()
    at_once(6, [lambda path=path: desk.get(path) for path in re.findall(r'src="/lab/(.+?)"', page)])


def listener(link):
    """Each turn answers, fetches the next sound, and yields the milliseconds that this took."""
    host, _, token = link.partition("/booth/")
    url = f"{host}/api/booth/{token}/step"
    step = json.load(urlopen(url))
    while True:
        start_s = time.perf_counter()
        answer = json.dumps({"choice": step["choices"][0]["id"]}).encode()
        step = json.load(urlopen(f"{url}/{step['id']}", answer))
        if step["kind"] == "trial":
            urlopen(host + step["audio"]).read()
            yield 1000 * (time.perf_counter() - start_s)
            time.sleep(PAUSE_S)


def measure(desk):
    desk.form("new-study", name="study", file=as_file("study.toml", STUDY.encode()))()
    desk.form("studies/study/listeners", count=61)()
    turns = listener(desk.get("studies/study/listeners/links.csv").decode().split()[1].partition(",")[2])
    for _ in range(20):
        next(turns)
    drafts = [
        desk.form("studies/study/edit/check", as_text="", source=f"seed = {seed}\n{DRAFT}")
        for seed in range(6)
    ]
    ids = "\n".join(["id", *(f"A{number}" for number in range(1000))]).encode()
    works = {
        "nothing": lambda: time.sleep(5),
        f"{TAKES:,} recordings uploaded": desk.form("recordings", name="a", sounds=as_file("a.zip", takes())),
        "a study's levels checked": drafts[0],
        "five checks at once": lambda: at_once(5, drafts[1:]),
        "1,000 listeners imported": desk.form("studies/study/listeners/import", table=as_file("a.csv", ids)),
        "60 QR cards": lambda: print_cards(desk),
    }
    print(f"{'in the console':30}{'takes s':>8}{'median ms':>11}{'longest ms':>12}{'median / idle':>15}")
    idle_ms = None
    with ThreadPoolExecutor(1) as pool:
        for name, work in works.items():
            start_s, running = time.perf_counter(), pool.submit(work)
            waits_ms = [next(turns)]
            while not running.done():
                waits_ms.append(next(turns))
            running.result()
            took_s, median_ms = time.perf_counter() - start_s, np.median(waits_ms)
            idle_ms = idle_ms or median_ms
            print(f"{name:30}{took_s:8.1f}{median_ms:11.0f}{max(waits_ms):12.0f}{median_ms / idle_ms:15.1f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARBENCH_DATA"] = folder
        os.environ.pop("EARBENCH_DATABASE_URL", None)
        with Server() as server:
            measure(Desk(next(word for word in server.printed.split() if "/welcome/" in word)))


if __name__ == "__main__":
    main()
