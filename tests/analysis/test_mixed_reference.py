"""The engine against R's stored answers."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from analysis import glmer, read_table

FOLDER = Path(__file__).with_name("reference")
CASES = [
    "a_risefall",
    "b_cvcv_intercept",
    "c_cvcv_crossed",
    "d_cvcv_maximal",
    "e_drt",
    "singular",
    "guess_2afc",
]


@cache
def load(name):
    answer = json.loads((FOLDER / f"{name}.json").read_text())
    trials = read_table(FOLDER / f"{name}.csv.gz")
    return glmer(answer["formula"], trials, guess=answer.get("guess", 0.0)), answer


@pytest.mark.parametrize("name", CASES)
def test_the_fit_is_glmers(name):
    fit, answer = load(name)
    expected = pd.DataFrame(answer["fixed"]).set_index("name")
    assert (fit.n_used, fit.n_parameters, fit.singular) == (
        answer["n_used"],
        answer["df"],
        answer["singular"],
    )
    assert fit.converged
    assert fit.loglik == pytest.approx(answer["loglik"], abs=1e-5)
    assert list(fit.fixed.index) == list(expected.index)
    assert_allclose(fit.fixed["estimate"], expected["estimate"], atol=1e-4)
    assert_allclose(fit.fixed["se"], expected["se"], rtol=1e-3)
    assert_allclose(fit.fixed["p"], expected["p"], atol=1e-3)
    assert_allclose(fit.vcov, answer["vcov"], atol=2e-3 * expected["se"].max() ** 2)
    assert list(fit.covariances) == list(answer["random"])
    for group, term in answer["random"].items():
        covariance = np.nan_to_num(np.array(term["corr"], float), nan=1) * np.outer(term["sd"], term["sd"])
        assert list(fit.covariances[group]) == term["terms"]
        assert_allclose(fit.covariances[group], covariance, atol=1e-4)
        assert_allclose(fit.random.query("group == @group")["sd"], term["sd"], atol=1e-4)


@pytest.mark.parametrize("name", [*CASES, "ceiling"])
def test_likelihood_ratios_are_drop1s(name):
    fit, answer = load(name)
    expected = pd.DataFrame(answer["drop1_lrt"]).set_index("term")
    assert_allclose(fit.anova().loc[expected.index, ["chisq", "df"]], expected[["chisq", "df"]], atol=1e-4)
    assert not fit.anova().attrs["corrections"]


@pytest.mark.parametrize("name", CASES)
def test_wald_tests_are_cars(name):
    fit, answer = load(name)
    expected, tests = pd.DataFrame(answer["anova_type2_wald"]).set_index("term"), fit.anova(test="wald")
    assert list(tests.index) == list(expected.index)
    assert_allclose(tests, expected, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_means_and_contrasts_are_emmeans(name):
    fit, answer = load(name)
    factor = answer["emmeans"]["factor"]
    means = pd.DataFrame(answer["emmeans"]["means"]).set_index("level")
    pairs = pd.DataFrame(answer["emmeans"]["pairs"]).set_index("contrast")
    for ours, theirs in ((fit.marginal_means(factor), means), (fit.contrasts(factor), pairs)):
        assert list(ours.index) == list(theirs.index)
        assert_allclose(ours.iloc[:, :4], theirs, rtol=1e-3, atol=1e-3)


def test_a_ceiling_keeps_its_likelihood_and_gets_finite_estimates():
    fit, answer = load("ceiling")
    assert fit.loglik == pytest.approx(answer["loglik"], abs=1e-5)
    assert fit.at_ceiling
    assert fit.converged
    assert "100%) where exposure is a_quiet." in fit.notes[0]
    assert fit.fixed["se"].max() < 1.5
    # 600 right answers: the rule of three puts the lower limit near 99.5%.
    assert 0.985 < fit.marginal_means("exposure").loc["a_quiet", "probability_lower"] < 0.997
    assert "likelihood-ratio" in fit.anova(test="wald").attrs["notes"][0]
