"""Speed of reading tables, of `earbench analyze` and of importance maps, and how often a map is false.

python benchmarks/report.py [read] [workbook] [analyze] [maps] [false-maps]
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.importance import audibility, importance_maps
from analysis.summaries import wilson_interval
from analysis.tables import read_table
from auditory.bubbles import draw_centres

RNG = np.random.default_rng()


def timed(label, function):
    cpu, wall = time.process_time(), time.perf_counter()
    result = function()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    print(f"{label}: {cpu:.2f} s CPU, {wall:.2f} s wall", flush=True)
    return result, cpu


def earbench(*arguments, label=None):
    start = time.perf_counter()
    command = [sys.executable, "-m", "app.cli", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    if label:
        cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
        print(f"{label}: {cpu:.1f} s CPU, {wall:.1f} s wall, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def simulated(folder, preset, listeners):
    path = folder / f"{preset}.csv"
    earbench("simulate", preset, "-o", path, "--listeners", listeners, "--seed", RNG.integers(10**6))
    return path


def read(folder):
    """A million trials, each with its own hash, time and response time, as a real export has."""
    one = pd.read_csv(simulated(folder, "drt", 1))
    accuracy = one.groupby(["feature", "snr_db"])["correct"].transform("mean")
    path = folder / "million.csv"
    for listener in range(10**6 // len(one) + 1):
        one.assign(
            participant=f"{listener:04}",
            correct=RNG.binomial(1, accuracy ** RNG.lognormal(0, 0.3)),
            rt_s=RNG.gamma(9, 0.08, len(one)).round(3),
            audio_sha256=[RNG.bytes(32).hex() for _ in range(len(one))],
            answered_at=pd.to_datetime(RNG.integers(10**12, size=len(one)), unit="ms", utc=True),
        ).to_csv(path, mode="a", header=not listener, index=False)
    earbench("analyze", path, "-o", folder / "million", label="analyze, a million trials of drt")
    _, ours = timed("read_table, a million trials", lambda: len(read_table(path)))
    _, plain = timed(
        "pandas.read_csv, which merges 0007 with 7", lambda: len(pd.read_csv(path, low_memory=False))
    )
    print(f"  read_table takes {ours / plain:.2f} times as long")


def workbook(folder):
    path = folder / "trials.xlsx"
    pd.read_csv(simulated(folder, "drt", 12)).to_excel(path, index=False)
    _, ours = timed("read_table, a workbook of 21,000 trials", lambda: read_table(path))
    for engine in ("openpyxl", "calamine"):
        _, plain = timed(f"pandas.read_excel with {engine}", partial(pd.read_excel, path, engine=engine))
        print(f"  {plain / ours:.1f} times as fast")


def analyze(folder):
    usual = [("cvcv", 60), ("drt-adaptive", 60), ("bubbles", 1)]
    for preset, listeners in usual + [(preset, 10 * listeners) for preset, listeners in usual]:
        path = simulated(folder, preset, listeners)
        if (preset, listeners) == usual[0]:
            earbench("analyze", path, "-o", folder / preset)  # compiles the model's code, if need be
        earbench("analyze", path, "-o", folder / preset, label=f"analyze, {listeners} of {preset}")


def counting_listener(mixtures=400, duration_s=2.1):
    """Answers that depend on how many bubbles there are and not on where, under the preset's staircase."""
    rate, rows = 15.0, []
    for _ in range(mixtures):
        centres = draw_centres(RNG, bubbles_per_s=rate, duration_s=duration_s, high_hz=8000)
        correct = RNG.random() < 1 - 0.875 / (1 + (len(centres) / 21) ** 4)
        rate *= 1 / 1.02 if correct else 1.02 ** (0.5625 / 0.4375)
        rows.append({"bubble_centres": json.dumps(centres.tolist()), "correct": correct})
    return pd.DataFrame(rows).assign(duration_s=duration_s, bubble_high_hz=8000)


def maps(_):
    from scipy import stats

    sessions = [counting_listener() for _ in range(8)]
    found, ours = timed(
        "8 maps of 400 mixtures, with 1,000 permutations and prediction",
        lambda: [importance_maps(trials, RNG)["sentence"] for trials in sessions],
    )
    print(f"  {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB at most so far")

    def with_scipy(trials):
        centres = trials["bubble_centres"].map(json.loads).tolist()
        cells = stats.zscore(audibility(centres, found[0].times_s, found[0].frequencies_hz).reshape(400, -1))
        answers = stats.zscore(trials["correct"].to_numpy(np.float32))
        return stats.permutation_test(
            [answers], lambda y: np.abs(y @ cells).max(), permutation_type="pairings", n_resamples=1000
        )

    _, peer = timed(
        "the same by scipy.stats.permutation_test, without the count taken out or prediction",
        lambda: [with_scipy(trials) for trials in sessions],
    )
    print(f"  {peer / ours:.1f} times as fast")


def false_maps(_, runs=400):
    found = [importance_maps(counting_listener(), RNG)["sentence"] for _ in range(runs)]
    false = sum(one.significant.any() for one in found)
    low, high = wilson_interval(false, runs)
    print(f"false maps: {false} of {runs}, {false / runs:.1%} ({low:.1%} to {high:.1%})")
    print(f"  their mean predicted ROC area: {np.mean([one.predicted_auc for one in found]):.3f}")


if __name__ == "__main__":
    jobs = {"analyze": analyze, "maps": maps, "false-maps": false_maps, "workbook": workbook, "read": read}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or jobs:
            jobs[name](Path(scratch))
