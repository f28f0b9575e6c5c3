"""What a reader must know about a fit, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from analysis.mixed.engine import LARGE_SD, SINGULAR_SD, Estimates
from analysis.mixed.model import Model, RandomPart, listed
from analysis.mixed.variables import as_factor, distinct_rows, is_factor


def _principal_variances(model: Model, estimates: Estimates) -> Iterator[tuple[RandomPart, np.ndarray]]:
    """How much each random term makes η vary along each of its axes, whatever its columns' units."""
    for part, scale, covariance in zip(model.random, model.layout.scales, estimates.covariances, strict=True):
        unscale = np.linalg.inv(scale)
        yield part, np.linalg.eigvalsh(unscale @ covariance @ unscale.T)


def spread_notes(model: Model, estimates: Estimates) -> list[str]:
    return [
        f"The {part.block.grouping} effects are enormous, because answers hardly vary within each "
        f"{part.block.grouping}. Laplace's approximation is poor there, so don't rely on this fit."
        for part, variances in _principal_variances(model, estimates)
        if variances[-1] > (LARGE_SD * model.link.logit_units) ** 2
    ]


def singular_notes(model: Model, estimates: Estimates) -> list[str]:
    notes = []
    for part, variances in _principal_variances(model, estimates):
        rank, grouping = np.count_nonzero(variances > SINGULAR_SD**2 / 2), part.block.grouping
        if rank == 0:
            problem = f"the {grouping} variance of {listed(part.columns)} is estimated as zero"
        elif rank < len(variances):
            problem = (
                f"the data support only {rank} of the {len(variances)} dimensions of the {grouping} effects"
            )
        else:
            continue
        notes.append(f"Singular fit: {problem}. The fixed effects and their tests can still be used.")
    return notes


def ceiling_notes(model: Model, estimates: Estimates, *, restrained: bool) -> list[str]:
    if not estimates.unbounded.any():
        return []
    floor = "Answers are at or below chance" if model.link.guess else "Every answer is wrong (0%)"
    findings = [
        f"{finding}{_where(model, estimates.unbounded == side)}."
        for side, finding in ((1, "Every answer is right (100%)"), (-1, floor))
        if (estimates.unbounded == side).any()
    ]
    remedy = (
        "Estimates and intervals therefore use a weak prior, worth half a success and half a failure for each "
        "such coefficient. The log-likelihood and the likelihood-ratio tests use no prior."
        if restrained
        else "lme4's estimates and standard errors for them mean nothing; the likelihood-ratio tests hold."
    )
    return [" ".join([*findings, "Some coefficients would be infinite.", remedy])]


def _where(model: Model, chosen: np.ndarray) -> str:
    """Name the chosen cells by as few columns as tell them from the rest."""
    if chosen.all():
        return ""
    columns = dict(model.cell_columns)
    for name in reversed(model.cell_columns):
        others = {other: values for other, values in columns.items() if other != name}
        combinations, examples = distinct_rows(list(others.values()), len(chosen))
        if np.array_equal(chosen[examples][combinations], chosen):
            columns = others
    examples = distinct_rows(list(columns.values()), len(chosen))[1]
    examples = examples[chosen[examples]]
    if len(examples) > 6 and not all(map(is_factor, columns.values())):
        return f" in {int(model.cell_sizes[chosen].sum()):,} trials, which {' and '.join(columns)} can single out"
    labels = [
        [f"{name} is {level}" for level in as_factor(values[examples])] for name, values in columns.items()
    ]
    return " where " + listed([" and ".join(cell) for cell in zip(*labels, strict=True)], separator="; ")
