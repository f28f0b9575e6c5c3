"""Speed of `earbench power` against the same loop on lme4, and its rate of false alarms.

python benchmarks/power.py [speed] [presets] [false-alarms]

`speed` needs `earbench lme4 install`, and takes a few minutes for each rehearsal that lme4 repeats.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from analysis.mixed import installation
from analysis.power.wording import term_label
from app.rehearsal.power.batch import run_batch
from app.rehearsal.power.request import Request
from app.rehearsal.power.run import prepare, rehearse
from app.studies.reading import load_study, preset_names

SEED = int(np.random.default_rng().integers(10**6))
LISTENERS, REHEARSALS, LME4_REHEARSALS = 60, 1000, 1
# Type II tests, with each distinct model fitted once and without the Hessian that they don't need.
LME4_LOOP = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
trials <- read.csv(arguments[1])
labels <- arguments[-1]
control <- glmerControl(optimizer = "bobyqa", calc.derivs = FALSE)
fits <- list()
fit <- function(kept) {
  formula <- paste(c("correct ~ 1", kept, "(1 | participant) + (1 | item)"), collapse = " + ")
  if (is.null(fits[[formula]])) fits[[formula]] <<- logLik(glmer(formula, trials, binomial, control))
  fits[[formula]]
}
cpu <- function(work) sum(system.time(work)[1:2])
full <- cpu(fit(labels))
parts <- strsplit(labels, ":")
rest <- cpu(p <- sapply(seq_along(labels), function(n) {
  higher <- sapply(parts, function(other) all(parts[[n]] %in% other))
  larger <- fit(labels[!higher | labels == labels[n]])
  smaller <- fit(labels[!higher])
  pchisq(2 * (larger - smaller), attr(larger, "df") - attr(smaller, "df"), lower.tail = FALSE)
}))
cat(full, full + rest, p)
"""


def earbench_power(folder, study, *options):
    """Runs the command as a user would, and returns the CPU seconds of all its processes."""
    command = [
        sys.executable,
        "-m",
        "app.cli",
        "power",
        study,
        "-o",
        folder / study,
        "--seed",
        SEED,
        *options,
    ]
    start, cpu_s, peak_mb = time.perf_counter(), {}, 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            cpu_s |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            peak_mb = max(peak_mb, sum(member.memory_info().rss for member in family) / 2**20)
        time.sleep(0.1)
    assert process.returncode == 0, command
    wall_s, total_s = time.perf_counter() - start, sum(cpu_s.values())
    asked = " ".join(map(str, [study, *options]))
    print(f"{asked}: {wall_s:.1f} s wall, {total_s:.1f} s CPU, {peak_mb:.0f} MB in all processes", flush=True)
    return total_s


def speed(folder):
    [block] = prepare(load_study("cvcv"), Request(listeners=[LISTENERS], seed=SEED))
    experiment = block.experiment(block.cards.length)
    ours = run_batch((experiment, range(LME4_REHEARSALS))).p[:, 0]  # compiles the model's code, if need be
    each_s = earbench_power(folder, "cvcv", "--listeners", LISTENERS, "--rehearsals", REHEARSALS) / REHEARSALS

    (folder / "loop.R").write_text(LME4_LOOP)
    rows = []
    for rehearsal in range(LME4_REHEARSALS):
        experiment.table(experiment.draw(rehearsal)[0]).astype({"correct": int}).to_csv(folder / "trials.csv")
        rows.append(
            installation.run("Rscript", "loop.R", "trials.csv", *experiment.terms, cwd=folder).split()
        )
    full_s, all_s = np.array(rows, float)[:, :2].mean(axis=0)
    theirs = np.array(rows, float)[:, 2:]
    print(f"lme4, a rehearsal with its tests: {all_s:.1f} s CPU, {all_s / each_s:,.0f} times as long")
    print(
        f"lme4, the full model alone: {full_s:.1f} s CPU, {full_s / each_s:,.0f} times as long as all of ours"
    )
    print(f"  the largest difference among {ours.size} p values is {np.abs(ours - theirs).max():.4f}")


def presets(folder):
    for name in preset_names():
        earbench_power(folder, name)


def false_alarms(_):
    for name, listeners in [("repetition", [12, 36]), ("cvcv", [20, 60]), ("drt-adaptive", [12])]:
        request = Request(listeners=listeners, rehearsals=REHEARSALS, no_effect=True, seed=SEED)
        [block] = rehearse(load_study(name), request).blocks
        null = block.power.query("not real_effect").assign(term=lambda rows: rows["term"].map(term_label))
        table = null.pivot_table("power", "term", "listeners", margins=True, sort=False).drop(columns="All")
        with pd.option_context("display.float_format", "{:.1%}".format):
            print(f"{name}, {REHEARSALS:,} rehearsals with no effect\n{table}", flush=True)


if __name__ == "__main__":
    jobs = {"speed": speed, "presets": presets, "false-alarms": false_alarms}
    with tempfile.TemporaryDirectory() as scratch:
        for job in sys.argv[1:] or jobs:
            jobs[job](Path(scratch))
