"""`glmer`, and the fit that it returns."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from analysis.mixed import anova, notes, predict, summary
from analysis.mixed.bootstrap import Bootstrap, Progress, bootstrap
from analysis.mixed.engine import Earbench, Engine, Estimates
from analysis.mixed.link import Link, log_orderings
from analysis.mixed.lme4 import Lme4
from analysis.mixed.means import Grid, Names, Settings, critical_z
from analysis.mixed.model import Model
from auditory.errors import EarbenchError

ENGINES: dict[str, Callable[[Model, np.ndarray], Engine]] = {"earbench": Earbench, "lme4": Lme4}


def glmer(
    formula: str,
    frame: pd.DataFrame,
    *,
    guess: float = 0.0,
    link: str = "logit",
    contrasts: str = "treatment",
    engine: str = "earbench",
    include: Collection[str] = (),
) -> "Fit":
    """Fit a binomial mixed model, written as for lme4, by Laplace's approximation.

    `guess` is the chance floor: 0.5 with two choices. `link` is "logit" or "probit", `contrasts` is
    "treatment" or "sum", and `engine` is "earbench" or "lme4". Rows flagged `practice`, `interrupted` or
    `excluded` stay out unless `include` names them. Read the result's `notes`.
    """
    if engine not in ENGINES:
        raise EarbenchError(f"The engine is earbench or lme4, not {engine!r}.")
    include = [include] if isinstance(include, str) else include
    model = Model(formula, frame, link=Link(link, guess), contrasts=contrasts, include=include)
    fit = Fit(model, model.trials.counts, engine)
    fit.estimates  # noqa: B018 (any failure belongs here, not at the first look)
    return fit


class Fit:
    """A fitted model. Each result is computed when first asked for, so a refit pays only for what it uses."""

    def __init__(self, model: Model, counts: np.ndarray, engine: str) -> None:
        self.model, self.engine = model, engine
        self.formula = model.formula.source
        self.link, self.guess, self.contrast_coding = (
            model.link.name,
            model.link.guess,
            model.coding.contrasts,
        )
        self.n_used, self.groups, self.left_out = model.n_used, model.groups, model.trials.left_out
        self._counts = counts
        self._engine = ENGINES[engine](model, counts)

    @cached_property
    def estimates(self) -> Estimates:
        return self._engine.estimates()

    @property
    def loglik(self) -> float:
        """The maximum log-likelihood, of the table's rows as they stand."""
        return float(self._engine.maxima([self.model.terms])[0].loglik + log_orderings(self._counts))

    @property
    def n_parameters(self) -> int:
        return len(self.model.fixed.kept) + len(self.model.layout.free[0])

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.n_used) * self.n_parameters - 2 * self.loglik)

    @property
    def converged(self) -> bool:
        return bool(self.estimates.converged)

    @property
    def singular(self) -> bool:
        return bool(notes.singular_notes(self.model, self.estimates))

    @property
    def at_ceiling(self) -> bool:
        """Whether some cell is at 100%, at 0% or below the chance floor, with no finite estimate of its own."""
        return bool(self.estimates.unbounded.any())

    @property
    def notes(self) -> list[str]:
        """Sentences on everything that was left out, changed or went wrong."""
        sentences = self.model.notes + notes.singular_notes(self.model, self.estimates)
        sentences += notes.ceiling_notes(self.model, self.estimates, restrained=self.engine == "earbench")
        sentences += notes.spread_notes(self.model, self.estimates)
        if not self.converged:
            sentences.append("The fit did not converge, so don't rely on it. Try fewer random slopes.")
        return sentences

    @property
    def vcov(self) -> pd.DataFrame:
        names = pd.Index(self.model.fixed.matrix.names, name="name")
        return pd.DataFrame(self.estimates.vcov, names, names.rename(None), copy=True)

    @property
    def fixed(self) -> pd.DataFrame:
        """estimate, se, z and p, indexed by lme4's names."""
        estimate, se = self.estimates.beta, np.sqrt(self.estimates.vcov.diagonal())
        z = estimate / se
        columns = {"estimate": estimate, "se": se, "z": z, "p": 2 * special.ndtr(-np.abs(z))}
        return pd.DataFrame(columns, pd.Index(self.model.fixed.matrix.names, name="name"))

    def intervals(self, *, level: float = 0.95) -> pd.DataFrame:
        """The fixed effects' Wald intervals: estimate, lower and upper."""
        fixed = self.fixed
        margin = critical_z(level) * fixed["se"]
        return fixed[["estimate"]].assign(lower=fixed["estimate"] - margin, upper=fixed["estimate"] + margin)

    def odds_ratios(self, *, level: float = 0.95) -> pd.DataFrame:
        """odds_ratio, lower and upper. With a chance floor, they are odds of knowing the answer."""
        if self.link != "logit":
            raise EarbenchError("Odds ratios need the logit link.")
        with np.errstate(over="ignore"):
            return np.exp(self.intervals(level=level)).rename(columns={"estimate": "odds_ratio"})

    @property
    def covariances(self) -> dict[str, pd.DataFrame]:
        """Each random term's covariance matrix, as in lme4's VarCorr."""
        return {
            part.name: pd.DataFrame(covariance, part.columns, part.columns, copy=True)
            for part, covariance in zip(self.model.random, self.estimates.covariances, strict=True)
        }

    @property
    def random(self) -> pd.DataFrame:
        """A row for each random effect: group, term, variance, sd, and correlations with the terms before it."""
        rows = []
        for part, covariance in zip(self.model.random, self.estimates.covariances, strict=True):
            sds = np.sqrt(covariance.diagonal())
            with np.errstate(invalid="ignore"):
                correlation = np.clip(covariance / np.outer(sds, sds), -1, 1)
            for i, term in enumerate(part.columns):
                rows.append((part.name, term, covariance[i, i], sds[i], correlation[i, :i].tolist()))
        return pd.DataFrame(rows, columns=["group", "term", "variance", "sd", "correlations"])

    def random_effects(self) -> pd.DataFrame:
        """Each participant's and item's effects, as in lme4's ranef: group, term, level, estimate and sd."""
        names, estimates = ["group", "term", "level", "estimate", "sd"], self.estimates
        rows = [
            (part.block.grouping, term, *level)
            for part, modes, sds in zip(self.model.random, estimates.modes, estimates.mode_sds, strict=True)
            for i, term in enumerate(part.columns)
            for level in zip(part.labels, modes[:, i], sds[:, i], strict=True)
        ]
        return pd.DataFrame(rows, columns=names)

    def anova(self, *, test: str = "lrt", terms: Iterable[str] | str | None = None) -> pd.DataFrame:
        """Type II tests, by likelihood ratio ("lrt") or "wald": chisq, df and p, indexed by term.

        `terms` picks some, and saves the fits for the rest. The table's `attrs["notes"]` holds any caveats,
        and `attrs["corrections"]` what χ² was divided by to give the p of a term with sparse cells.
        """
        chosen = anova.choose_terms(self.model, terms)
        if test == "wald":
            return anova.wald_tests(self.model, self.estimates, chosen)
        if test != "lrt":
            raise EarbenchError(f"The test is lrt or wald, not {test!r}.")
        return anova.likelihood_ratio_tests(self.model, self._counts, self._engine, chosen)

    def marginal_means(
        self, factors: Names, *, by: Names = (), at: Settings = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Means on the link's scale (estimate, se, lower, upper) and as probabilities, indexed by level.

        Other factors are averaged with equal weights. Covariates stand at their mean, or at the values in
        `at`, such as {"snr_db": [-6, 0]}. A mean that needs a cell without data is missing.
        """
        return Grid(self.model, self.estimates, factors, by, at).means(level)

    def contrasts(
        self, factors: Names, *, by: Names = (), at: Settings = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Every pair of marginal means, with Tukey's p and intervals. `by` gives simple effects."""
        return Grid(self.model, self.estimates, factors, by, at).contrasts(level)

    def predict(
        self, frame: pd.DataFrame | None = None, *, random: bool = True, scale: str = "probability"
    ) -> pd.Series:
        """Predictions for the used rows or for new ones, on the "probability" or the "link" scale.

        With `random=False` they are for an average participant and item.
        """
        if scale not in ("probability", "link"):
            raise EarbenchError(f"The scale is probability or link, not {scale!r}.")
        if frame is None:
            eta = predict.fitted_eta(
                self.model, self.estimates.beta, self.estimates.modes if random else None
            )
        else:
            eta = predict.new_eta(self.model, self.estimates, frame, random=random)
        index = self.model.trials.index if frame is None else frame.index
        return pd.Series(eta if scale == "link" else self.model.link.probability(eta), index, name=scale)

    def simulate(self, rng: np.random.Generator) -> np.ndarray:
        """New successes for each used row, drawn from the fit with new random effects."""
        return predict.draw_successes(self.model, self.estimates, rng)

    def refit(self, successes: ArrayLike) -> "Fit":
        """The same design with new outcomes: 0 or 1 for each used row, or its successes after cbind()."""
        successes, sizes = np.asarray(successes, float), self._counts.sum(axis=0)
        if successes.shape != sizes.shape or not np.array_equal(successes, successes.round().clip(0, sizes)):
            raise EarbenchError(
                f"A refit needs the number of successes in each of the {self.n_used:,} used rows."
            )
        return Fit(self.model, np.array([successes, sizes - successes]), self.engine)

    def bootstrap(
        self,
        n_draws: int,
        rng: np.random.Generator,
        *,
        scheduler: str | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Bootstrap:
        """A parametric bootstrap by Earbench's engine, on all cores or on the Dask cluster at `scheduler`."""
        return bootstrap(
            self.model, self.estimates, n_draws, rng, scheduler=scheduler, workers=workers, progress=progress
        )

    def to_dict(self) -> dict[str, Any]:
        """The fit as plain data, ready for JSON."""
        names = "formula engine link guess loglik aic bic n_used left_out groups converged singular at_ceiling notes"
        tables = {"fixed": summary.records(self.fixed.reset_index()), "random": summary.records(self.random)}
        return {name: getattr(self, name) for name in names.split()} | tables

    def summary(self) -> "summary.Summary":
        return summary.Summary.of(summary.fit_blocks(self) + summary.note_blocks(self.notes))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
