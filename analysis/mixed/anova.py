"""Type II tests: each term, given all the others that don't contain it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from analysis.mixed.engine import Engine, Estimates
from analysis.mixed.formula import Term, read_formula, term_name
from analysis.mixed.linear import split_space
from analysis.mixed.model import Model
from analysis.mixed.sparse import ENOUGH_EXPECTED, inflation
from auditory.errors import EarbenchError


def choose_terms(model: Model, names: Iterable[str] | str | None) -> list[Term]:
    """The named terms, in whatever order their variables are written. None means all."""
    if names is None:
        return list(model.terms.terms)
    known = {frozenset(term): term for term in model.terms.terms}
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        written = [frozenset(term) for term in read_formula(f"y ~ {name}").fixed.terms]
        if len(written) != 1 or written[0] not in known:
            terms = ", ".join(map(term_name, model.terms.terms))
            raise EarbenchError(f"The model has no term '{name}'. Its terms are: {terms}.")
        chosen.append(known[written[0]])
    return chosen


def likelihood_ratio_tests(
    model: Model, counts: np.ndarray, engine: Engine, terms: list[Term]
) -> pd.DataFrame:
    larger = [model.terms.without_terms(model.terms.containing(term)) for term in terms]
    smaller = [kept.without_terms([term]) for kept, term in zip(larger, terms, strict=True)]
    maxima = dict(zip(larger + smaller, engine.maxima(larger + smaller), strict=True))
    cell_counts = model.cell_counts(counts)
    chisq, df, corrections, notes = [], [], {}, []
    for term, with_term, without in zip(terms, larger, smaller, strict=True):
        wide, narrow = (model.fixed_part(nested).orthonormal for nested in (with_term, without))
        nominal = wide.shape[1] - narrow.shape[1]
        # Cells that both models fit perfectly can't add to χ², so they mustn't add degrees of freedom (Geyer).
        bounded = maxima[without].unbounded == 0
        ranks = [x.shape[1] if bounded.all() else split_space(x[bounded])[0].shape[1] for x in (wide, narrow)]
        df.append(ranks[0] - ranks[1])
        gain = maxima[with_term].loglik - maxima[without].loglik
        chisq.append(max(2 * gain, 0.0) if df[-1] else 0.0)
        if not df[-1]:
            notes.append(
                f"These data can't test {term_name(term)}: the other terms leave it nothing to explain."
            )
        elif df[-1] < nominal:
            notes.append(
                f"The test of {term_name(term)} has {df[-1]} df, not {nominal}: "
                "cells at 100% or 0% with or without that term carry no evidence about it."
            )
        if df[-1] and (factor := inflation(model, cell_counts, bounded, wide, narrow)) > 1:
            corrections[term_name(term)] = factor
            notes.append(
                f"The test of {term_name(term)} rests on cells that expect fewer than {ENOUGH_EXPECTED} errors "
                f"or right answers, where χ² overstates the evidence. Its p is therefore that of χ²/{factor:.2f}; "
                f"uncorrected, it is {special.chdtrc(df[-1], chisq[-1]):.2g}."
            )
        if not (maxima[with_term].converged and maxima[without].converged) or gain < -1e-3:
            notes.append(
                f"A model in the test of {term_name(term)} did not converge, so don't rely on that test."
            )
    return _table(terms, chisq, df, notes, corrections)


def wald_tests(model: Model, estimates: Estimates, terms: list[Term]) -> pd.DataFrame:
    """As car::Anova: the joint test of a term and its higher relatives, less that of the relatives."""

    def joint(tested: list[Term]) -> float:
        at = np.flatnonzero([owner in tested for owner in model.fixed.matrix.terms])
        return estimates.beta[at] @ np.linalg.solve(estimates.vcov[np.ix_(at, at)], estimates.beta[at])

    higher = [model.terms.containing(term) for term in terms]
    chisq = [
        max(joint([term, *above]) - joint(above), 0.0) for term, above in zip(terms, higher, strict=True)
    ]
    notes = ["Wald tests lose power at a ceiling or floor. Use the likelihood-ratio tests."]
    df = [model.fixed.matrix.terms.count(term) for term in terms]
    return _table(terms, chisq, df, notes if estimates.unbounded.any() else [], {})


def _table(
    terms: list[Term], chisq: list[float], df: list[int], notes: list[str], corrections: dict[str, float]
) -> pd.DataFrame:
    names = [term_name(term) for term in terms]
    columns = {"chisq": np.array(chisq, float), "df": np.array(df, int)}
    corrected = columns["chisq"] / [corrections.get(name, 1.0) for name in names]
    columns["p"] = np.where(columns["df"] > 0, special.chdtrc(df, corrected), 1.0)
    table = pd.DataFrame(columns, index=pd.Index(names, name="term"))
    table.attrs.update(notes=notes, corrections=corrections)
    return table
