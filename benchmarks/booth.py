"""How long a participant waits, and what the server costs.

    python -m benchmarks.booth

In Chromium, each preset's trials are answered and the next sound is fetched and decoded, by the page's own modules.
The baseline is the pause that the preset leaves between trials.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from app.factory import create_app
from app.studies.reading import preset_names
from tests.app.harness import Lab, Server

ANSWER_TO_DECODED = """async ([stepUrl, count]) => {
  const { Server } = await import("/static/booth/server.js");
  const server = new Server(stepUrl, () => {});
  const context = new AudioContext({ sampleRate: 48000 });
  const waits = [];
  let step = await server.currentStep();
  while (step.kind !== "done" && waits.length < count) {
    const start = performance.now();
    step = await server.send(step.id, { choice: step.choices[0].id, rt_s: 1 });
    if (step.kind !== "trial") continue;
    await context.decodeAudioData(await server.audio(step, context.sampleRate));
    waits.push([performance.now() - start, 1000 * step.pause_s]);
  }
  return waits;
}"""


def presets(lab: Lab, server: Server) -> None:
    print(f"{'answer to decoded sound':24}{'median ms':>10}{'95% ms':>8}{'pause ms':>10}{'95% / pause':>13}")
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-background-networking"]}
        page = playwright.chromium.launch(**options).new_page()
        page.goto(f"{server.url}/health")
        for name in preset_names():
            # Four listeners, so that every group of a between-listeners design is met.
            waits = [
                wait for _ in range(4) for wait in page.evaluate(ANSWER_TO_DECODED, [lab.enrol(name).url, 25])
            ]
            waits_ms, pauses_ms = np.transpose(waits)
            median_ms, tail_ms = np.percentile(waits_ms, [50, 95])
            print(
                f"{name:24}{median_ms:10.0f}{tail_ms:8.0f}{pauses_ms.min():10.0f}{tail_ms / pauses_ms.min():13.2f}"
            )


def long_session(lab: Lab) -> None:
    person, costs_ms, rng = lab.enrol("bubbles"), [], np.random.default_rng()
    step = person.to_trial()
    while len(costs_ms) < 3020:
        expected = person.stored(step).expected
        wrong = next(choice["id"] for choice in step["choices"] if choice["id"] != expected)
        start = time.perf_counter()
        person.client.get(step["audio"])
        step = person.post(step, expected if rng.random() < 0.5625 else wrong).json
        costs_ms.append(1000 * (time.perf_counter() - start))
        step = step if step["kind"] == "trial" else person.to_trial()
    early_ms, late_ms = np.median(costs_ms[10:50]), np.median(costs_ms[-40:])
    print(
        f"bubbles: trial 10 takes {early_ms:.1f} ms and trial 3,000 {late_ms:.1f} ms: {late_ms / early_ms:.2f} times"
    )


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    def run(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return min(
            seconds(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(5)
        )

    print(
        f"earbench --help: {run('-m', 'app.cli', '--help'):.2f} s (Python alone: {run('-c', 'pass'):.2f} s)"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARBENCH_DATA"] = folder
        os.environ.pop("EARBENCH_DATABASE_URL", None)
        server = Server()
        first_s = seconds(server.start)
        server.kill()
        print(
            f"serve, until it prints its link: {first_s:.2f} s the first time, then {seconds(server.start):.2f} s"
        )
        try:
            lab = Lab(create_app(), Path(folder))
            presets(lab, server)
            processes = [psutil.Process(server.process.pid), server.worker]
            print(f"server memory after all that: {sum(p.memory_info().rss for p in processes) / 1e6:.0f} MB")
        finally:
            server.kill()
        long_session(lab)


if __name__ == "__main__":
    main()
