"""The cochlear model against a per-channel scipy.signal.lfilter version, and the whole rhyme test.

python benchmarks/cochlea.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from auditory.cochlea.model import Cochlea
from auditory.corpus import bundled
from auditory.noise import speech_shaped_noise
from auditory.sound import concatenate
from tests.auditory.cochlea_reference import reference_rates_db


def timed(function, repeats):
    """The result, and the least CPU and wall seconds."""
    times = []
    for _ in range(repeats):
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        result = function()
        times.append((time.process_time() - cpu_s, time.perf_counter() - wall_s))
    return result, *np.min(times, axis=0)


def against_lfilter(duration_s):
    speech = concatenate([utterance.sound for utterance in bundled("sentences").values()]).at_level(65)
    noise = speech_shaped_noise(duration_s, speech.rate_hz, np.random.default_rng(0)).at_level(60)
    sound = noise + speech.placed(at_s=0.35, duration_s=duration_s)
    open_loop, closed_loop = Cochlea(kind="cochlea-open", stretch=False), Cochlea(stretch=False)
    closed_loop.hear(sound)  # compiles, or loads what was compiled

    rates, cpu_s, wall_s = timed(lambda: open_loop.hear(sound), 5)
    expected, base_cpu_s, base_wall_s = timed(lambda: reference_rates_db(sound, "mbpnl", rates.gain_db), 2)
    _, closed_cpu_s, closed_wall_s = timed(lambda: closed_loop.hear(sound), 5)
    print(f"{duration_s:g} s of speech in noise, 96 channels, one core")
    for name, own_cpu_s, own_wall_s in (
        ("lfilter", base_cpu_s, base_wall_s),
        ("open loop", cpu_s, wall_s),
        ("closed loop", closed_cpu_s, closed_wall_s),
    ):
        print(
            f"  {name:12} {own_cpu_s:7.4f} s CPU {own_wall_s:7.4f} s wall "
            f"{duration_s / own_cpu_s:6.1f} x real time {base_cpu_s / own_cpu_s:6.1f} x lfilter"
        )
    print(f"  largest difference from lfilter: {np.abs(rates.level_db - expected).max():.5f} dB")


def nine_conditions(kind):
    with tempfile.TemporaryDirectory() as folder:
        command = ["simulate", "drt", "--listener", kind, "--workers", "1", "-o", f"{folder}/trials.csv"]
        before, wall_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, "-m", "app.cli", *command], check=True, capture_output=True)
    after, wall_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - wall_s
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  {kind:15} {cpu_s:5.1f} s CPU {wall_s:5.1f} s wall, at most {after.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    print("earbench simulate drt: nine conditions, 1,728 words, one core, start-up included")
    for kind in ("gammatone", "cochlea-open", "cochlea-closed"):
        nine_conditions(kind)
    for duration_s in (1, 10):
        against_lfilter(duration_s)
