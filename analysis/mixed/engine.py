"""Earbench's own engine: the maxima of a model and of those nested in it, and the model's estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from analysis.mixed.ceiling import find_unbounded, fit_without_random_effects, weak_prior
from analysis.mixed.formula import Terms
from analysis.mixed.laplace import Laplace
from analysis.mixed.linear import split_space, undetermined
from analysis.mixed.model import Model
from analysis.mixed.optimise import TOLERANCE, Summit, climb, measure
from analysis.parallel import thread_pools
from auditory.errors import EarbenchError

# So far out that a cell's probability is 0 or 1 to the last digit.
_INFINITY = 100.0
# Standard deviations below this, in logits, count as zero.
SINGULAR_SD = 1e-3
# Above this, nearly every level is all right or all wrong, and Laplace's approximation fails.
LARGE_SD = 10.0
# At zero, θ has no slope even where the likelihood could rise, so searches start at least this far away.
_LEAST_START = 0.15
# A nested model is wanted only for its log-likelihood, which converges sooner than its estimates.
_TEST_TOLERANCE = 1e-7
# Above this size, linear algebra gains from more than one thread.
_THREADED_TAIL = 1500


class Maximum(NamedTuple):
    loglik: float  # without the binomial coefficients
    converged: bool
    unbounded: np.ndarray  # +1 or −1 for each cell that the likelihood drives to that infinity


@dataclass(frozen=True)
class Estimates:
    beta: np.ndarray
    vcov: np.ndarray
    covariances: list[np.ndarray]  # for each random term
    modes: list[np.ndarray]  # for each random term, a row for each level
    mode_sds: list[np.ndarray]
    converged: bool
    unbounded: np.ndarray  # as in Maximum, and −1 for a cell at or below a chance floor


class Engine(Protocol):
    def maxima(self, models: Sequence[Terms]) -> list[Maximum]: ...

    def estimates(self) -> Estimates: ...


class Earbench:
    def __init__(self, model: Model, counts: np.ndarray) -> None:
        self.model, self.data = model, model.data(counts)
        self.cell_counts = model.cell_counts(counts)
        self._maxima: dict[Terms, Maximum] = {}
        self._top: tuple[np.ndarray, np.ndarray] | None = None  # the whole model's modes and θ
        self._threads = None if model.layout.pattern.n_tail > _THREADED_TAIL else 1

    def maxima(self, models: Sequence[Terms]) -> list[Maximum]:
        with thread_pools().limit(limits=self._threads):
            for terms in (self.model.terms, *models):
                if terms not in self._maxima:
                    self._maxima[terms] = self._maximise(terms)
        return [self._maxima[terms] for terms in models]

    def _maximise(self, terms: Terms) -> Maximum:
        """The likelihood's true upper bound: unbounded cells are put at infinity, and the rest are fitted."""
        x = self.model.fixed_part(terms).orthonormal
        unbounded = find_unbounded(x, self.cell_counts)
        if unbounded.any():
            x = (x @ split_space(x[unbounded == 0])[0]) * (unbounded == 0)[:, None]
        whole = terms == self.model.terms
        offset = self.model.offset + _INFINITY * unbounded
        surface, summit = self._climb(x, offset, tolerance=TOLERANCE if whole else _TEST_TOLERANCE)
        beta, theta = np.split(summit.parameters, [surface.n_fixed])
        if whole:
            self._top, self._beta = (surface.modes, theta), beta
            self._unbounded = np.where(unbounded, unbounded, self._runaway(surface, self._beta))
        assert self._top is not None
        # With very few errors, Laplace's approximation has false maxima at enormous variances.
        strayed = self._enormous(theta) and not self._enormous(self._top[1])
        return Maximum(summit.value, summit.converged and not strayed, unbounded)

    def _enormous(self, theta: np.ndarray) -> bool:
        return np.abs(theta).max(initial=0) > LARGE_SD * self.model.link.logit_units

    def _climb(
        self, x: np.ndarray, offset: np.ndarray, *, prior: np.ndarray | None = None, tolerance: float
    ) -> tuple[Laplace, Summit]:
        """Start from the whole model's random effects if they are known, and afresh if that fails."""
        unit, (row, column) = self.model.link.logit_units, self.model.layout.free
        starts = [(np.zeros(self.model.layout.n_effects), (row == column) * sd * unit) for sd in (0.6, 0.2)]
        if self._top is not None and not self._enormous(self._top[1]):
            modes, theta = self._top
            least = _LEAST_START * unit
            starts.insert(0, (modes, np.where((row == column) & (np.abs(theta) < least), least, theta)))
        tried: list[tuple[Laplace, Summit]] = []
        for modes, theta in starts:
            surface = Laplace(self.data, x, offset, prior)
            surface.modes = modes
            # Random effects flatten the average curve by about this factor.
            flattening = np.sqrt(1 + 0.3 * theta @ theta / unit**2)
            beta = flattening * fit_without_random_effects(
                x, offset / flattening, self.cell_counts, self.model.link
            )
            # Each further attempt starts more cautiously.
            summit = climb(surface, np.concatenate([beta / 4 ** len(tried), theta]), tolerance=tolerance)
            if summit.converged:
                return surface, summit
            tried.append((surface, summit))
        surface, summit = max(tried, key=lambda attempt: attempt[1].value)
        if not np.isfinite(summit.value):
            raise EarbenchError("The likelihood can't be computed. Look for extreme values in the offset.")
        return surface, summit

    def _runaway(self, surface: Laplace, beta: np.ndarray) -> np.ndarray:
        """With a chance floor, cells at or below it run to infinity too, leaving no information behind."""
        if not self.model.link.guess:
            return np.zeros(len(surface.x))
        se = np.linalg.norm(surface.x @ surface.fixed_axes(), axis=1)
        lost = undetermined(surface.x, se > 30 * self.model.link.logit_units)
        return lost * np.where(surface.x @ beta + surface.offset > 0, 1.0, -1.0)

    def estimates(self, *, measured: bool = True) -> Estimates:
        """Without `measured`, the Hessian is skipped and `vcov` is zero."""
        [top] = self.maxima([self.model.terms])
        assert self._top is not None
        model, layout, x = self.model, self.model.layout, self.model.fixed.orthonormal
        with thread_pools().limit(limits=self._threads):
            if restrained := self._unbounded.any():
                prior = weak_prior(x, model.cell_sizes, self._unbounded != 0)
                surface, summit = self._climb(x, model.offset, prior=prior, tolerance=TOLERANCE)
            else:
                surface = Laplace(self.data, x, model.offset)
                surface.modes, theta = self._top
                summit = climb(surface, np.concatenate([self._beta, theta]))
            vcov = np.zeros_like(model.fixed.scale)
            if measured:
                summit, vcov = measure(surface, summit)
        if not restrained:
            self._maxima[model.terms] = Maximum(summit.value, summit.converged, top.unbounded)
        beta, theta = np.split(summit.parameters, [surface.n_fixed])
        covariances, modes, mode_sds = [], [], []
        for span, effects, scale in zip(layout.spans, layout.effects, layout.scales, strict=True):
            left, sds, right = np.linalg.svd(layout.root(theta)[span, span])
            root = scale @ (left * np.where(sds < SINGULAR_SD, 0, sds)) @ right
            covariances.append(root @ root.T)
            modes.append(surface.modes[effects] @ root.T)
            mode_sds.append(np.sqrt((root @ surface.conditional_covariances(effects) * root).sum(axis=2)))
        scale = model.fixed.scale
        converged = summit.converged and (top.converged or not restrained)
        return Estimates(
            scale @ beta, scale @ vcov @ scale.T, covariances, modes, mode_sds, converged, self._unbounded
        )
