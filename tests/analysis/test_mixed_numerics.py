"""The sparse machinery against plain dense algebra."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from analysis.mixed.ceiling import find_unbounded
from analysis.mixed.laplace import Laplace
from analysis.mixed.link import Link
from analysis.mixed.model import Model

STRUCTURES = [
    "(1|g)",
    "(x|g) + (1|h)",
    "(x||g) + (a|h)",
    "(1|site/g/a)",
    "(1|row) + (x|g) + (1|h)",
    "(1|site/g) + (1|h) + (0 + x|k)",
    "(1|g) + (1|local)",
]


def dense_laplace(model, beta, theta):
    """The definition, with no sparseness and no merging of cells."""
    layout, link, data = model.layout, model.link, model.data(model.trials.counts)
    a = np.zeros((len(layout.z), layout.n_effects))
    np.put_along_axis(a, layout.columns.astype(int), layout.z @ layout.root(theta), axis=1)
    fixed, (right, wrong) = (model.fixed.orthonormal @ beta)[data.cells], data.counts
    modes = np.zeros(layout.n_effects)
    for _ in range(200):
        eta = fixed + a @ modes
        p = link.probability(eta)
        density = stats.norm.pdf(eta) if link.name == "probit" else special.expit(eta) * special.expit(-eta)
        slope = (1 - link.guess) * density
        h = np.eye(len(modes)) + (a.T * (right + wrong) * slope**2 / (p * (1 - p))) @ a
        step = np.linalg.solve(h, a.T @ ((right / p - wrong / (1 - p)) * slope) - modes)
        modes += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return right @ np.log(p) + wrong @ np.log1p(-p) - modes @ modes / 2 - np.linalg.slogdet(h)[1] / 2


@pytest.mark.parametrize("link", [Link(), Link("probit"), Link("logit", 0.25)], ids=str)
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("n_items", [5, 70])
def test_value_and_gradient_match_the_definition(structure, link, n_items):
    rng, n = np.random.default_rng(n_items), 160
    table = pd.DataFrame(
        {name: rng.integers(0, size, n) for name, size in {"g": 40, "h": n_items, "k": 9}.items()}
    )
    table = table.assign(
        site=table["g"] // 4, row=range(n), x=rng.normal(size=n), a=rng.choice(["p", "q"], n)
    )
    table = table.assign(local=table["site"] * 3 + rng.integers(0, 3, n), y=rng.binomial(3, 0.7, n))
    model = Model(f"cbind(y, 3 - y) ~ a + x + {structure}", table, link=link, contrasts="sum", include=())
    surface = Laplace(model.data(model.trials.counts), model.fixed.orthonormal, model.offset)
    at, direction = rng.normal(0, 0.4 * link.logit_units, (2, 3 + len(model.layout.free[0])))
    value, gradient = surface(at)
    assert value == pytest.approx(dense_laplace(model, at[:3], at[3:]), abs=1e-7)
    rise = surface(at + 1e-4 * direction)[0] - surface(at - 1e-4 * direction)[0]
    assert_allclose(gradient @ direction, rise / 2e-4, rtol=1e-5, atol=1e-5)


@given(st.integers(0, 10_000), st.integers(1, 5), st.integers(3, 25))
def test_unbounded_cells_are_those_a_linear_programme_finds(seed, width, n_cells):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n_cells), rng.integers(-2, 3, (n_cells, width))])
    right = rng.binomial(2, special.expit(x @ rng.normal(0, 3, width + 1)))
    sides = right - 1.0
    pure = sides != 0
    # Raise as many pure cells as possible by one, lowering none and moving no mixed cell.
    gains = np.eye(n_cells)[:, pure]
    best = optimize.linprog(
        np.r_[np.zeros(width + 1), -np.ones(pure.sum())],
        A_ub=np.c_[-sides[:, None] * x, gains],
        b_ub=np.zeros(n_cells),
        A_eq=np.c_[x, gains][~pure],
        b_eq=np.zeros((~pure).sum()),
        bounds=[(None, None)] * (width + 1) + [(0, 1)] * pure.sum(),
    )
    assert_allclose(
        find_unbounded(x, np.array([right, 2 - right])), sides * (gains @ best.x[width + 1 :]).round()
    )
