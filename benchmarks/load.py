"""Hundreds of listeners take the rhyme test at once, against `earbench serve` on loopback.

    python -m benchmarks.load [--listeners 400] [--seconds 40] [--postgresql]

Three phases run back to back: the listeners, twice as many, and the first ones alone again. The baseline is one
listener on the same server.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.app.harness import Server, earbench, read_rows
from tests.app.postgresql import PostgreSQL

PERIOD_S = 2.75


class Listener:
    def __init__(self, port: int, link: str) -> None:
        self.port, self.url = port, f"/api/booth/{link.rsplit('/', 1)[1]}/step"
        self.step: dict = {}
        self.acknowledged = self.retries = 0
        self.connection = None

    async def request(self, path: str, answer: dict | None = None) -> bytes:
        """Keeps its connection, and tries again as the booth page does."""
        body = json.dumps(answer) if answer else ""
        head = (
            f"{'POST' if answer else 'GET'} {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        for _ in range(100):
            with contextlib.suppress(OSError, EOFError):
                self.connection = self.connection or await asyncio.open_connection(
                    "127.0.0.1", self.port, limit=2**20
                )
                reader, writer = self.connection
                writer.write((head + body).encode())
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                reply = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
                if headers.split()[1] == b"200":
                    return reply
            self.connection, self.retries = None, self.retries + 1
            await asyncio.sleep(0.5)
        raise RuntimeError("The server did not come back.")

    async def answer(self) -> None:
        self.acknowledged += self.step["kind"] == "trial"
        answer = {"choice": random.choice(self.step["choices"])["id"], "rt_s": 0.7}
        self.step = json.loads(await self.request(f"{self.url}/{self.step['id']}", answer))

    async def listen(self, seconds: float, period_s: float) -> list[float]:
        """The times from each answer to the next sound, in seconds."""
        end, waits_s = time.monotonic() + seconds, []
        await asyncio.sleep(random.random() * period_s)
        self.step = self.step or json.loads(await self.request(self.url))
        while (start := time.monotonic()) < end:
            await self.answer()
            if self.step["kind"] == "trial":
                await self.request(self.step["audio"] + "?rate=48000")
                waits_s.append(time.monotonic() - start)
            await asyncio.sleep(start + period_s * random.uniform(0.9, 1.1) - time.monotonic())
        return waits_s


async def measure(server: Server, listeners: list[Listener], seconds: float) -> None:
    processes = [psutil.Process(server.process.pid), server.worker]
    half = len(listeners) // 2
    await listeners[0].listen(1, 0.01)
    phases = [("baseline", listeners[:1], 5, 0.05), ("full", listeners[:half], seconds, PERIOD_S)]
    phases += [
        ("double", listeners, seconds / 2, PERIOD_S),
        ("full again", listeners[:half], seconds / 2, PERIOD_S),
    ]
    print(
        f"{'phase':12}{'listeners':>10}{'trials/s':>10}{'median ms':>11}{'99% ms':>9}{'× baseline':>12}{'MB':>6}"
    )
    baseline_ms = None
    for name, active, length_s, period_s in phases:
        waits = await asyncio.gather(*(listener.listen(length_s, period_s) for listener in active))
        waits_ms = 1000 * np.concatenate(waits)
        median_ms, tail_ms = np.percentile(waits_ms, [50, 99])
        baseline_ms = baseline_ms or median_ms
        memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
        print(
            f"{name:12}{len(active):10}{len(waits_ms) / length_s:10.0f}{median_ms:11.1f}{tail_ms:9.0f}"
            f"{median_ms / baseline_ms:12.1f}{memory_mb:6.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=400)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["EARBENCH_DATA"] = str(folder)
        os.environ.pop("EARBENCH_DATABASE_URL", None)
        if options.postgresql:
            os.environ["EARBENCH_DATABASE_URL"] = stack.enter_context(PostgreSQL()).new_database()
        links = earbench("enrol", "drt", "--count", 2 * options.listeners).splitlines()
        server = stack.enter_context(Server())
        listeners = [Listener(server.port, link) for link in links]
        asyncio.run(measure(server, listeners, options.seconds))
        earbench("export", "drt", "-o", folder / "trials.csv")
        acknowledged, retries = (
            sum(getattr(one, name) for one in listeners) for name in ("acknowledged", "retries")
        )
        print(
            f"{acknowledged} answers acknowledged, {len(read_rows(folder / 'trials.csv'))} stored, {retries} retries"
        )


if __name__ == "__main__":
    main()
