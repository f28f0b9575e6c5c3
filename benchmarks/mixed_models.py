"""Earbench's mixed models beside PyPI's glmm and lme4's glmer, standard errors included, on fresh data.

python benchmarks/mixed_models.py [--seed S] [--parts glmm glmer scale command] [--cases cdef]

Needs `pip install glmm` and `earbench lme4 install`. Everything runs on one thread.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import mixed_designs as designs
import numpy as np

from analysis import glmer
from analysis.mixed import installation
from analysis.mixed.syntax import r_text

CASES = {
    "c": partial(designs.words, "slope"),
    "d": partial(designs.words, "maximal"),
    "e": partial(designs.rhyme_test, 4),
    "f": partial(designs.online, 1000),
}
R_JOB = """suppressMessages(library(lme4))
trials <- read.csv("trials.csv", stringsAsFactors = TRUE)
control <- glmerControl(optimizer = "bobyqa", calc.derivs = TRUE, optCtrl = list(maxfun = 2e5))
spent <- system.time(result <- summary(glmer(as.formula({formula}), trials, binomial, control = control)))
cat(spent[[1]] + spent[[2]], spent[[3]], sprintf("%.6f", result$logLik))
"""


def cpu_s():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work, repeats=1):
    """The CPU and wall seconds of the quickest run, and its result."""
    runs = []
    for _ in range(repeats):
        cpu, wall = cpu_s(), time.perf_counter()
        result = work()
        runs.append((cpu_s() - cpu, time.perf_counter() - wall, result))
    return min(runs, key=lambda run: run[0])


def compare(label, ours, theirs):
    gap = "" if theirs[2] is None else f"; our log-likelihood is {ours[2] - theirs[2]:+.1e} from theirs"
    print(
        f"{label}: {ours[0]:.3f} s against {theirs[0]:.2f} s of CPU, {theirs[0] / ours[0]:.1f} times as fast "
        f"(wall {ours[1]:.3f} s against {theirs[1]:.2f} s){gap}",
        flush=True,
    )


def prepare(case, seed):
    study = CASES[case]()
    return study.formula, study.table(np.random.default_rng([seed, ord(case)]))


def time_earbench(formula, table, repeats=3):
    def work():
        fit = glmer(formula, table)
        assert fit.converged and fit.fixed["se"].notna().all()
        return fit.loglik

    return timed(work, repeats)


def against_glmm(options, folder):
    import glmm

    for case in filter(options.cases.count, "cef"):
        formula, table = prepare(case, options.seed)
        cpu, wall, fit = timed(partial(glmm.fit, table, formula, family="binomial"), 1 if case == "f" else 3)
        compare(f"{case}, glmm", time_earbench(formula, table), (cpu, wall, fit.loglik))


def run_glmer(formula, table, folder):
    table.to_csv(folder / "trials.csv", index=False)
    (folder / "job.R").write_text(R_JOB.format(formula=r_text(formula)))
    return timed(partial(installation.run, "Rscript", "job.R", cwd=folder))


def against_glmer(options, folder):
    for case in filter(options.cases.count, "cde"):
        formula, table = prepare(case, options.seed)
        inside_r = [float(number) for number in run_glmer(formula, table, folder)[2].split()]
        compare(f"{case}, glmer", time_earbench(formula, table), inside_r)


def whole_command(options, folder):
    """Earbench also prints its likelihood-ratio tests, which R is spared."""
    formula, table = prepare("c", options.seed)
    cpu, wall, _ = run_glmer(formula, table, folder)
    command = [sys.executable, "-m", "app.cli", "fit", folder / "trials.csv", formula]
    # As after pip's install, Python's own bytecode is cached: the first run writes it.
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    ours = timed(partial(subprocess.run, command, check=True, capture_output=True, env=cached), 3)
    compare("c, whole command against Rscript", ours, (cpu, wall, None))


def measure_online(listeners, seed):
    time_earbench(*prepare("c", seed), 1)
    study = designs.online(listeners)
    cpu, wall, _ = time_earbench(study.formula, study.table(np.random.default_rng(seed)), 2)
    return cpu, wall, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def scaling(options, folder):
    """Each size gets a process of its own, so that its peak memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = (pool.apply(measure_online, (listeners, options.seed)) for listeners in (1000, 10_000))
    for rows, (cpu, wall, peak_gb) in (("192,000", small), ("1,920,000", large)):
        print(f"f, {rows} rows: {cpu:.2f} s of CPU (wall {wall:.2f} s), {peak_gb:.2f} GB at the peak")
    print(f"ten times the rows take {large[0] / small[0]:.1f} times the CPU", flush=True)


def main():
    parts = {"scale": scaling, "glmm": against_glmm, "command": whole_command, "glmer": against_glmer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=int(time.time()))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cases", default="cdef")
    options = parser.parse_args()
    print(f"seed {options.seed}")
    time_earbench(*prepare("c", options.seed), 1)  # compiles, the first time
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
