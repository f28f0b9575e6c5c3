"""Each block's mixed model: its tests and contrasts as sentences and tables, and R code that refits it."""

import re
from typing import TYPE_CHECKING

import pandas as pd

import analysis
from analysis.mixed.formula import Term, term_name
from analysis.mixed.syntax import r_name
from analysis.report.page import Page
from analysis.report.trials.accuracy import without_empty
from analysis.report.trials.labels import cell_text
from analysis.report.trials.parts import Part, survived
from analysis.report.words import counted, listed, name_and_unit, number, p_clause
from analysis.tables import match_columns

if TYPE_CHECKING:
    from analysis.mixed.fit import Fit

#: With fewer answers than this, or than three for each condition, a model's tests would mislead.
MIN_TRIALS = 30
_MIN_PER_CONDITION = 3
_MAX_MEANS = 8
_MAX_SENTENCES = 6
_ALPHA = 0.05
SCRIPT = "refit.R"


class Models:
    """Adds each part's model to the page, and remembers it for the script."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.fitted: list[tuple[Part, Fit]] = []

    def add(self, part: Part) -> None:
        page = self.page
        page.subsection("Mixed model")
        n_conditions = len(part.trials[part.factors].drop_duplicates()) if part.factors else 1
        if len(part.trials) < max(MIN_TRIALS, _MIN_PER_CONDITION * n_conditions):
            page.text(f"With {counted(len(part.trials), 'answer')}, there are too few for a model so far.")
            return
        if not part.varies("correct"):
            page.text(
                f"Every answer was {'right' if part.trials['correct'].any() else 'wrong'}, so there is no model."
            )
            return
        formula = _formula(part)
        page.code(formula)
        # A staircase sits where guessing matters, and there the plain logit finds effects that are not there.
        guess = (part.chance or 0.0) if part.stated("track") else 0.0
        fit = analysis.glmer(formula, part.trials, guess=guess)
        self.fitted.append((part, fit))
        tests = fit.anova()
        groups = listed(counted(count, name) for name, count in fit.groups.items())
        page.text(
            f"A logistic model was fitted to {counted(fit.n_used, 'answer')}{f' from {groups}' * bool(groups)}.",
            *[f"It has a floor at chance, {guess:.1%} correct."] * bool(guess),
            *_test_sentences(fit, tests),
        )
        for note in [*fit.notes, *tests.attrs["notes"]]:
            page.notice(note)
        if len(tests):
            caption = "Type II likelihood-ratio tests of the model's terms."
            page.table(tests.reset_index(), name=part.name("model tests"), caption=caption)
            with survived(page, "A table of contrasts"):
                _add_contrasts(page, part, fit, tests)
        with page.folded("Coefficients, odds ratios and random effects"):
            _add_estimates(page, part, fit)

    def add_script(self) -> None:
        """The script reads a table written here, since the report's own may be a workbook or several files."""
        if not self.fitted:
            return
        from analysis.mixed.rscript import Refit, r_script

        rows = [
            match_columns(part.trials, fit.model.formula.columns)[list(fit.model.formula.columns)].assign(
                model_number=place
            )
            for place, (part, fit) in enumerate(self.fitted, start=1)
        ]
        path = self.page.data(pd.concat(rows), name="model data")
        refits = [
            Refit(fit, part.label, {"model_number": str(place)})
            for place, (part, fit) in enumerate(self.fitted, start=1)
        ]
        self.page.attach(SCRIPT, r_script(path, refits))
        self.page.text(
            "Mixed logistic models were fitted by maximum likelihood with the Laplace approximation, as by lme4's "
            "glmer (Bates, Mächler, Bolker and Walker 2015), and their terms were tested by type II likelihood ratios.",
            f"To check them in R, run “Rscript {SCRIPT}” in this folder. It reads {path}.",
        )


def _formula(part: Part) -> str:
    """The block's own, or for a table without one, all factors crossed."""
    if stated := part.stated("model"):
        return str(stated[0])
    crossed = " * ".join(f"factor({r_name(name)})" for name in part.factors)
    others = [name for name in ("feature", "track_value") if part.varies(name)]
    groupings = [f"(1 | {name})" for name in ("participant", "item") if part.varies(name)]
    return f"correct ~ {' + '.join(filter(None, [crossed, *others, *groupings])) or 1}"


def _columns(term: Term) -> list[str]:
    return list(dict.fromkeys(column for variable in term for column in variable.columns))


def _words(term: Term) -> str:
    return " × ".join(name_and_unit(column)[0] for column in _columns(term))


def _test_sentences(fit: "Fit", tests: pd.DataFrame) -> list[str]:
    sentences, quiet = [], []
    for term in fit.model.terms.terms:
        chisq, df, p = tests.loc[term_name(term), ["chisq", "df", "p"]]
        corrected = "corrected " * (term_name(term) in tests.attrs["corrections"])
        statistic = f"χ²({df:.0f}) = {number(chisq)}, {corrected}{p_clause(p)}"
        if p < _ALPHA:
            effect = f"an effect of {_words(term)}" if len(term) == 1 else f"an interaction of {_words(term)}"
            sentences.append(f"There was {effect}, {statistic}.")
        elif df:
            quiet.append((f"{_words(term)} ({statistic})", p))
    if len(quiet) > 3:
        rest = "other " if sentences else ""
        return [
            *sentences,
            f"None of the {len(quiet)} {rest}terms was significant (smallest {p_clause(min(p for _, p in quiet))}).",
        ]
    return sentences + [f"Not significant at the 5% level: {listed(text for text, _ in quiet)}."] * bool(
        quiet
    )


def _add_contrasts(page: Page, part: Part, fit: "Fit", tests: pd.DataFrame) -> None:
    """Follow up significant factors, and significant interactions of two by their simple effects."""
    sizes = {variable: len(levels) for variable, levels in fit.model.coding.levels.items()}
    significant = [term for term in fit.model.terms.terms if tests["p"][term_name(term)] < _ALPHA]
    followed = [
        term
        for term in significant
        if len(_columns(term)) == len(term) <= 2 and all(1 < sizes.get(v, 0) <= _MAX_MEANS for v in term)
    ]
    sentences, tables = [], []
    for term in followed:
        *within, compared = (v.columns[0] for v in sorted(term, key=lambda v: -sizes[v]))
        contrasts = fit.contrasts(compared, by=within).reset_index()
        tables.append((compared, within, contrasts))
        # A factor's average effect would mislead where it interacts.
        overruled = any(set(term) < set(other) for other in followed)
        if len(contrasts) <= _MAX_SENTENCES and not overruled:
            sentences += [
                _contrast_sentence(row, compared, within) for _, row in contrasts.dropna().iterrows()
            ]
    page.bullets(sentences)
    if tables:
        with page.folded("Marginal means and Tukey contrasts"):
            for compared, within, contrasts in tables:
                _add_comparison(
                    page, part, fit.marginal_means(compared, by=within), contrasts, compared, within
                )


def _add_comparison(
    page: Page, part: Part, means: pd.DataFrame, contrasts: pd.DataFrame, compared: str, within: list[str]
) -> None:
    what = " at each level of ".join(name_and_unit(column)[0] for column in (compared, *within))
    page.table(
        means.reset_index(),
        name=part.name(f"model means {' '.join([compared, *within])}"),
        caption=f"Marginal means of {what} for an average listener, in log-odds and as probabilities, with 95% "
        "intervals. Other factors are averaged with equal weights.",
        formats={column: ".1%" for column in means if column.startswith("probability")},
    )
    page.table(
        contrasts,
        name=part.name(f"model contrasts {' '.join([compared, *within])}"),
        caption=f"Contrasts of {what}, with Tukey's correction of p and of the 95% intervals.",
    )


def _contrast_sentence(row: pd.Series, compared: str, within: list[str]) -> str:
    """The better level comes first, so that the ratio is above 1."""
    levels = [re.sub(r"^-(?=\d)", "−", level) for level in row["contrast"].split(" - ")]
    ratios = row[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]]
    if len(levels) != 2:
        return ""
    ratio, low, high = ratios
    if ratio < 1:
        levels, (ratio, high, low) = levels[::-1], 1 / ratios
    start = f"With {cell_text(within, row[within].tolist())}, the" if within else "The"
    return (
        f"{start} odds of a right answer for {cell_text([compared], levels[:1])} were {ratio:,.2f} times those "
        f"for {levels[1]} {name_and_unit(compared)[1]}".strip()
        + f" (95% CI {low:,.2f} to {high:,.2f}), {p_clause(row['p'])}."
    )


def _add_estimates(page: Page, part: Part, fit: "Fit") -> None:
    page.table(
        fit.fixed.join(fit.odds_ratios()).reset_index(),
        name=part.name("model coefficients"),
        caption="Fixed effects in log-odds, each against its factor's first level, with Wald tests, and odds "
        f"ratios with 95% intervals. The log-likelihood is {number(fit.loglik)}.",
        formats={"estimate": ".3f", "se": ".3f"},
    )
    if len(random := fit.random):
        correlations = random["correlations"].map(lambda values: ", ".join(map(number, values)) or None)
        page.table(
            without_empty(random.assign(correlations=correlations)),
            name=part.name("model random effects"),
            caption="Random effects, in log-odds.",
            formats={"variance": ".3f", "sd": ".3f"},
        )
