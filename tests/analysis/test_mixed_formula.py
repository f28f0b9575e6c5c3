"""Formulas: R's algebra, and nothing else."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import glmer
from analysis.mixed.formula import read_formula, term_name
from analysis.mixed.syntax import parse, r_name
from auditory.errors import EarbenchError

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": _rng.integers(0, 2, 120),
        "a": _rng.choice(["p", "q", "r"], 120),
        "b": _rng.choice(["u", "v"], 120),
        "x": _rng.integers(1, 6, 120),
        "g": _rng.integers(0, 6, 120),
    }
)


@pytest.mark.parametrize(
    ("right", "expanded"),
    [
        ("a*b*c", "1 + a + b + c + a:b + a:c + b:c + a:b:c"),
        ("(a+b+c)^2", "1 + a + b + c + a:b + a:c + b:c"),
        ("(a+b)^999999", "1 + a + b + a:b"),
        ("b:a + a", "1 + a + b:a"),
        ("a/b/c", "1 + a + a:b + a:b:c"),
        ("(a+b)/c", "1 + a + b + a:b:c"),
        ("a + b %in% a", "1 + a + a:b"),
        ("a*b - a:b - 1", "0 + a + b"),
        ("-1 + a", "0 + a"),
        ("0 + a + 1", "1 + a"),
        ("a + a:a", "1 + a"),
        ("I(x^2)+log(x+1)+I(x/100000)", "1 + I(x^2) + log(x + 1) + I(x/1e+05)"),
        ("`signal level` + `a` + `if`", "1 + `signal level` + a + `if`"),
        ("(1|g)", "1"),
    ],
)
def test_fixed_terms_expand_as_in_r(right, expanded):
    assert read_formula(f"y ~ {right}").fixed.source == expanded


@pytest.mark.parametrize(
    ("right", "expanded"),
    [
        ("(x|g)", ["1 + x | g"]),
        ("(0 + x|g) + (1|g:h)", ["0 + x | g", "1 | g:h"]),
        ("(x*w||g)", ["1 | g", "0 + x | g", "0 + w | g", "0 + x:w | g"]),
        ("(x - 1||g)", ["0 + x | g"]),
        ("(1|a/b/c)", ["1 | c:b:a", "1 | b:a", "1 | a"]),
    ],
)
def test_random_terms_expand_as_in_lme4(right, expanded):
    terms = read_formula(f"y ~ {right}").random
    assert [f"{term.effects.source} | {term_name(term.grouping)}" for term in terms] == expanded


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "needs one ~"),
        ("y ~ a ~ b", "needs one ~"),
        ("y ~ a +", "ends where it needs a column"),
        ("y ~ (1|g", "closing bracket"),
        ("y ~ a b", "an operator"),
        ("y ~ a + 1|g", "in brackets"),
        ("y ~ a:(1|g)", "only be added"),
        ("y ~ (0|g)", "intercept or slopes"),
        ("y ~ (1|a+b)", "After a bar"),
        ("y ~ 2*x", "inside I"),
        ("y ~ y", "both sides"),
        ("y ~ log(a)", "needs numbers in a"),
        ("y ~ log(x - 1)", "infinite or undefined"),
        ("y ~ poly(x, 7)", "at least 8 different"),
        ("y ~ poly(x)", "takes these arguments"),
        ('y ~ relevel(a, "s")', "one of these, in quotes: p, q, r"),
        ("x ~ a", "cbind"),
        ("cbind(x, x - 3) ~ a", "whole numbers from 0"),
        ("y ~ gg", "Did you mean 'g'"),
        ("y ~ " + "a + " * 2000 + "b", "4,000 characters"),
        ("y ~ " + "a+" * 300 + "b", "500 names"),
        ("y ~ " + "(" * 100 + "a" + ")" * 100, "20 deep"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvwx"), "255 terms"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_named(formula, message):
    with pytest.raises(EarbenchError, match=message):
        glmer(formula, TABLE)


@pytest.mark.parametrize(
    "code",
    [
        "open('ran', 'w')",
        "I(open('ran', 'w'))",
        "{open('ran', 'w')}",
        "`open('ran', 'w')`",
        "x.tofile('ran')",
    ],
)
def test_a_formula_runs_no_code(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EarbenchError):
        glmer(f"y ~ {code}", TABLE)
    assert not list(tmp_path.iterdir())


def _grow(inner):
    operators = st.sampled_from(["+", "+", "-", "*", ":", "/", "^", "%in%", "==", ">"])
    functions = st.sampled_from(["", "", "-", "I", "factor", "scale", "log", "offset"])
    return st.one_of(
        st.builds("{} {} {}".format, inner, operators, inner),
        st.builds("{}({})".format, functions, inner),
        st.builds("({} {} {})".format, inner, st.sampled_from(["|", "||"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["poly", "relevel", "cbind", "scale"]), inner, inner),
    )


EXPRESSIONS = st.recursive(st.sampled_from([*"abxgabxg012", '"q"', "TRUE", "1e999"]), _grow, max_leaves=6)


@settings(max_examples=400)
@given(st.one_of(st.just("y"), st.just("y"), EXPRESSIONS), EXPRESSIONS)
def test_any_formula_fits_or_is_refused(left, right):
    with contextlib.suppress(EarbenchError):
        fit = glmer(f"{left} ~ {right}", TABLE)
        assert np.isfinite(fit.fixed.to_numpy()).all()
        assert fit.anova()["p"].between(0, 1).all()
        assert fit.formula.split()[0] in fit.summary()


@settings(max_examples=300)
@given(st.one_of(st.text(max_size=30), st.text("ya1 ~+-*:/^|(),=`'\"\\.%", max_size=20), EXPRESSIONS))
def test_any_text_parses_to_a_stable_form_or_is_refused(text):
    with contextlib.suppress(EarbenchError):
        read_formula(f"y ~ {text}")
    try:
        source = parse(text).source
    except EarbenchError:
        return
    if "\\" not in source and "inf" not in source:
        assert parse(source).source == source


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="`\\"), min_size=1))
def test_any_column_can_be_named(name):
    assert parse(r_name(name)).columns == [name]
