"""Earbench beside a real lme4, which `earbench lme4 install` provides."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy.special import expit

from analysis import glmer, read_table
from analysis.mixed import installation
from analysis.mixed.rscript import Refit, r_script
from analysis.tables import write_csv
from app.cli import main
from auditory.errors import EarbenchError

ODD = '=q"); file.create("ran"); ("\\ ŋ'


@pytest.fixture
def lme4():
    if not installation.is_installed():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(installation.HOW_TO_INSTALL)


@pytest.fixture(scope="module")
def trials():
    rng, n = np.random.default_rng(3), 400
    table = pd.DataFrame({"a": rng.choice(["p", "q", "R"], n), "b": rng.choice(["u", ODD], n)})
    table = table.assign(x=rng.integers(1, 13, n), g=rng.integers(0, 14, n), h=rng.integers(0, 9, n))
    eta = 0.1 * table["x"] + rng.normal(0, 0.8, 14)[table["g"]] + rng.normal(0, 0.5, 9)[table["h"]]
    eta += rng.normal(0, 0.2, 14)[table["g"]] * (table["x"] - 6)
    table = table.assign(k=rng.binomial(6, expit(eta)), y=np.where(rng.random(n) < expit(eta), "yes", "no"))
    table["ear side"] = rng.choice(["left", "right"], n)
    return table.assign(
        practice=(rng.random(n) < 0.1).astype(int), gap=table["x"].mask(rng.random(n) < 0.1), one="z"
    )


def test_the_lme4_engine_gives_the_same_kind_of_result_and_the_same_numbers(lme4, trials):
    formula = "cbind(k, 6 - k) ~ b + x + (x | g) + (1 | h)"
    ours, theirs = glmer(formula, trials), glmer(formula, trials, engine="lme4")
    assert "[lme4]" in theirs.summary()
    assert theirs.loglik == pytest.approx(ours.loglik, abs=1e-5)
    assert theirs.notes == ours.notes
    pd.testing.assert_series_equal(theirs.fixed["estimate"], ours.fixed["estimate"], atol=1e-4)
    assert_allclose(theirs.fixed["se"], ours.fixed["se"], rtol=5e-3)  # lme4's numerical Hessian is this rough
    pd.testing.assert_frame_equal(theirs.random_effects(), ours.random_effects(), atol=1e-3)
    assert_allclose(theirs.covariances["g"], ours.covariances["g"], atol=1e-3)
    assert_allclose(theirs.anova(terms="b"), ours.anova(terms="b"), atol=1e-4)


def test_the_r_script_finds_the_same_names_estimates_and_tests(lme4, trials, tmp_path):
    """R reads the formulas and the CSV itself here, so this checks the design matrices too."""
    write_csv(trials, tmp_path / 'the "table".csv')
    table = read_table(tmp_path / 'the "table".csv')
    fits = [
        glmer("y ~ a * `ear side` + (1 | g)", table),
        glmer("y ~ 0 + a/scale(gap) + (1 + scale(x) || g)", table, link="probit"),
        glmer("cbind(k, 6 - k) ~ poly(x, 2) + I(x > 6) + (1 | g/a)", table, include=["practice"]),
        glmer("cbind(k, 6 - k) ~ factor(h) * one + offset(x/10) + (1 | one)", table, contrasts="sum"),
        glmer('cbind(k, 6 - k) ~ relevel(a, "q") + log(x) + (1 | g)', table, guess=0.1),
        glmer("y ~ (a + x + `ear side`)^2 - a:x", table[table["b"] == ODD]),
    ]
    refits = [Refit(fit, f"{ODD}\n{i}", {"b": ODD} if fit is fits[-1] else {}) for i, fit in enumerate(fits)]
    export = """for (i in seq_along(models)) write.csv(coef(summary(models[[i]])), paste0(i, ".csv"))\n"""
    (tmp_path / "refit.R").write_text(r_script('the "table".csv', refits) + export, encoding="utf-8")
    done = CliRunner().invoke(main, ["lme4", "run", str(tmp_path / "refit.R")])
    assert done.exit_code == 0, done.output
    assert not (tmp_path / "ran").exists()
    for number, (fit, output) in enumerate(
        zip(fits, done.stdout.split("Log-likelihood: ")[1:], strict=True), 1
    ):
        theirs = pd.read_csv(tmp_path / f"{number}.csv", index_col=0)
        assert list(theirs.index) == list(fit.fixed.index)
        assert_allclose(theirs.iloc[:, :2], fit.fixed.iloc[:, :2], atol=5e-3, rtol=0.02)
        assert float(output.split()[0]) == pytest.approx(fit.loglik, abs=0.01)
        chisq = re.findall(r"(\S+) +\d+ +\S+$", output.split("====")[0], re.MULTILINE)
        assert_allclose(np.array(chisq, float), fit.anova()["chisq"], atol=0.02)


def test_without_r_the_engine_says_how_to_get_it(trials, tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_LME4", str(tmp_path))
    with pytest.raises(EarbenchError, match="earbench lme4 install"):
        glmer("y ~ a + (1 | g)", trials, engine="lme4")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs micromamba" in CliRunner().invoke(main, ["lme4", "install"]).stderr


def test_installing_again_does_nothing(lme4, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "lme4 is ready" in CliRunner().invoke(main, ["lme4", "install"]).stdout
