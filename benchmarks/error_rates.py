"""How often 5% tests reject true nulls, and 95% intervals cover the truth, on simulated studies.

python benchmarks/error_rates.py [--runs 1000] [--seed 1] [--scheduler ADDRESS]
"""

import argparse
from functools import partial

import mixed_designs as designs
import numpy as np

from analysis import glmer
from analysis.parallel import map_jobs

_CVCV_NULLS = [
    "congruency",
    "processing",
    "exposure:congruency",
    "exposure:congruency:processing:factor(repeats)",
]
# Each design, and terms that have no true effect in it.
STUDIES = {
    "rise-fall": (designs.rise_fall, ["direction", "change:direction", "change:direction:factor(repeats)"]),
    "words, random slope": (partial(designs.words, "slope"), ["group", "exposure:congruency"]),
    "DRT": (partial(designs.rhyme_test, 1), ["level", "feature:snr"]),
    "chance floor": (partial(designs.two_choices, 0.0), ["masker", "snr:ear"]),
    "chance floor, one masker at chance": (partial(designs.two_choices, -40.0), ["ear", "snr:ear"]),
    "cvcv, quiet 90%": (partial(designs.cvcv, 2.2), _CVCV_NULLS),
    "cvcv, quiet 99%": (partial(designs.cvcv, 4.8), _CVCV_NULLS),
    "cvcv, quiet 99.9%": (partial(designs.cvcv, 7.1), _CVCV_NULLS),
    "cvcv, quiet 100%": (partial(designs.cvcv, 40.0), _CVCV_NULLS),
}
BATCH = 50


def run_batch(name, seeds):
    """For each run: which nulls were rejected, which intervals covered, and what went wrong."""
    make, nulls = STUDIES[name]
    study = make()
    design = glmer(study.formula, study.table(np.random.default_rng(0)), guess=study.guess)
    model = design.model
    x = model.fixed.matrix.values[model.cells[model.merged_rows]]
    truth = np.linalg.lstsq(x, study.eta)[0]
    finite = np.abs(truth) < 20
    if not finite.all():  # at a true 100%, no coefficient of that condition has a true value to cover
        finite &= ~design.fixed.index.str.contains("quiet")
    runs = []
    for seed in seeds:
        fit = design.refit(study.answers(np.random.default_rng(seed)))
        intervals = fit.intervals()
        covered = ((intervals["lower"] <= truth) & (truth <= intervals["upper"]))[finite]
        rejected = fit.anova(terms=nulls)["p"] < 0.05
        runs.append((rejected.to_numpy(), covered.to_numpy(), fit.at_ceiling, not fit.converged))
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scheduler")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--only", nargs="*", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    print(
        f"{options.runs} runs a design; chance alone moves a 5% rate by ±{1.96 * (0.0475 / options.runs) ** 0.5:.1%}"
    )
    for name in options.only:
        seeds = np.random.SeedSequence([options.seed, list(STUDIES).index(name)]).spawn(options.runs)
        batches = [seeds[start : start + BATCH] for start in range(0, options.runs, BATCH)]
        done = map_jobs(
            partial(run_batch, name), batches, scheduler=options.scheduler, workers=options.workers
        )
        runs = [run for batch in done for run in batch]
        rejected, covered, ceiling, failed = (np.mean(part, axis=0) for part in zip(*runs, strict=True))
        print(
            f"{name}: a cell at a ceiling or floor in {ceiling:.0%} of runs, no convergence in {failed:.1%}"
        )
        print(f"  intervals cover {covered.mean():.1%} (from {covered.min():.1%} to {covered.max():.1%})")
        for term, rate in zip(STUDIES[name][1], rejected, strict=True):
            print(f"  {term} rejected in {rate:.1%}", flush=True)


if __name__ == "__main__":
    main()
