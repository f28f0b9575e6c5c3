"""Terms that rest on few errors, or few right answers, where χ² overstates the evidence."""

import numpy as np

from analysis.mixed.ceiling import fit_without_random_effects
from analysis.mixed.linear import weighted_basis
from analysis.mixed.model import Model

# Cochran's rule for tables: χ² holds where each estimate rests on this many of the rarer answer.
ENOUGH_EXPECTED = 5
# Bartlett's term is the first of a series. With one or two errors a cell, the rest add about half as much.
_HIGHER_ORDERS = 1.5
# Below one error a cell the series diverges, while the true excess shrinks again.
_MOST_INFLATION = 1.35


def inflation(
    model: Model, counts: np.ndarray, bounded: np.ndarray, wide: np.ndarray, narrow: np.ndarray
) -> float:
    """How many times larger than χ² the likelihood ratio tends to be, if `narrow` is the true model.

    It is exactly 1 unless the cells are sparse. `counts`, `bounded` and both matrices go by cell.
    """
    if counts[:, bounded].min() >= 2 * ENOUGH_EXPECTED:
        return 1.0
    sizes, wide, narrow, offset = (a[bounded] for a in (model.cell_sizes, wide, narrow, model.offset))
    # Half an answer of each kind a coefficient keeps the fit from following a cell to zero errors.
    smoothed = counts[:, bounded] + _leverages(weighted_basis(narrow, sizes)) / 2
    beta = fit_without_random_effects(narrow, offset, smoothed, model.link, tolerance=1e-3)
    right = model.link.probability(narrow @ beta + offset).clip(1e-12, 1 - 1e-12)
    variances = sizes * right * (1 - right)
    with_term, without = weighted_basis(wide, variances), weighted_basis(narrow, variances)
    df = with_term.shape[1] - without.shape[1]
    # The variance of an estimated logit, about 1 over its rarer count, summed over the term's df.
    leverages = _leverages(with_term)
    looseness = (leverages - _leverages(without)) @ (leverages / variances)
    if df < 1 or looseness <= df / ENOUGH_EXPECTED:
        return 1.0
    excess = _bartlett(with_term, right, variances) - _bartlett(without, right, variances)
    return float(np.clip(1 + _HIGHER_ORDERS * excess / df, 1, _MOST_INFLATION))


def _leverages(basis: np.ndarray) -> np.ndarray:
    return np.square(basis).sum(axis=1)


def _bartlett(basis: np.ndarray, right: np.ndarray, variances: np.ndarray) -> float:
    """By how much a logistic model's likelihood ratio against the truth exceeds its df (Cordeiro 1983)."""
    skew, kurtosis = (1 - 2 * right) / np.sqrt(variances), (1 - 6 * right * (1 - right)) / variances
    leverages, (n_cells, rank) = _leverages(basis), basis.shape
    # The skew-weighted sum of the hat matrix's cubes, by whichever route is shorter.
    if n_cells < rank**2:
        cubes = skew @ np.array([(basis @ row) ** 3 @ skew for row in basis])
    else:
        cubes = sum(np.square((basis.T * (skew * column)) @ basis).sum() for column in basis.T)
    return cubes / 6 + np.square((skew * leverages) @ basis).sum() / 4 - kurtosis @ leverages**2 / 4
