"""Earbench's own engine: the maxima of a model and of those nested in it, and the model's estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from analysis.mixed.ceiling import find_unbounded, starting_values, weak_prior
from analysis.mixed.formula import Terms
from analysis.mixed.laplace import Laplace
from analysis.mixed.linear import split_space, undetermined
from analysis.mixed.model import Model
from analysis.mixed.optimise import Summit, climb, climb_and_measure
from analysis.parallel import thread_pools
from auditory.errors import EarbenchError

# So far out that a cell's probability is 0 or 1 to the last digit.
_INFINITY = 100.0
# Standard deviations below this, in logits, count as zero.
SINGULAR_SD = 1e-3
# At zero, θ has no slope even where the likelihood could rise, so searches start at least this far away.
_LEAST_START = 0.15
# Above this size, linear algebra gains from more than one thread.
_THREADED_TAIL = 1500


class Maximum(NamedTuple):
    loglik: float  # without the binomial coefficients
    converged: bool


@dataclass(frozen=True)
class Estimates:
    beta: np.ndarray
    vcov: np.ndarray
    covariances: list[np.ndarray]  # for each random term
    modes: list[np.ndarray]  # for each random term, a row for each level
    mode_sds: list[np.ndarray]
    converged: bool
    unbounded: np.ndarray  # +1 or −1 for each cell that the likelihood drives to that infinity


class Engine(Protocol):
    def maxima(self, models: Sequence[Terms]) -> list[Maximum]: ...

    def estimates(self) -> Estimates: ...


class _Point(NamedTuple):
    """A place to start from, in terms that any nested model understands."""

    eta: np.ndarray  # each cell's fixed part
    theta: np.ndarray
    modes: np.ndarray


class Earbench:
    def __init__(self, model: Model, counts: np.ndarray) -> None:
        self.model, self.data = model, model.data(counts)
        self.cell_counts = model.cell_counts(counts)
        self._maxima: dict[Terms, Maximum] = {}
        self._top: _Point | None = None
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
        surface = Laplace(self.data, x, self.model.offset + _INFINITY * unbounded)
        summit = climb(surface, self._start(surface))
        if not np.isfinite(summit.value):
            raise EarbenchError("The likelihood can't be computed. Look for extreme values in the offset.")
        if terms == self.model.terms:
            self._top = self._point(surface, summit)
            self._unbounded = unbounded - (self._below_chance(surface) & (unbounded == 0))
        return Maximum(summit.value, summit.converged)

    def _start(self, surface: Laplace) -> np.ndarray:
        link, (row, column) = self.model.link, self.model.layout.free
        theta = np.where(row == column, 0.6 * link.logit_units, 0)
        if self._top is not None:
            least = _LEAST_START * link.logit_units
            theta = np.where((row == column) & (np.abs(self._top.theta) < least), least, self._top.theta)
            surface.modes = self._top.modes
        # Random effects flatten the average curve by about this factor.
        flattening = np.sqrt(1 + 0.3 * theta @ theta / link.logit_units**2)
        beta = starting_values(surface.x, surface.offset / flattening, self.cell_counts, link)
        return np.concatenate([beta * flattening, theta])

    def _point(self, surface: Laplace, summit: Summit) -> _Point:
        beta, theta = np.split(summit.parameters, [surface.n_fixed])
        return _Point(surface.x @ beta + surface.offset, theta, surface.modes)

    def _below_chance(self, surface: Laplace) -> np.ndarray:
        """With a chance floor, a cell at or below it runs to −∞ too, leaving no information behind."""
        if not self.model.link.guess or self._top is None:
            return np.zeros(len(surface.x), bool)
        information, directions = np.linalg.eigh(surface.fixed_information())
        variances = (surface.x @ directions) ** 2 @ (1 / np.maximum(information, 1e-12))
        lost = (self._top.eta < 0) & (variances > (30 * self.model.link.logit_units) ** 2)
        return undetermined(surface.x, lost)

    def estimates(self, *, measured: bool = True) -> Estimates:
        """Without `measured`, the Hessian is skipped and `vcov` is zero."""
        [top] = self.maxima([self.model.terms])
        assert self._top is not None
        model, layout, x = self.model, self.model.layout, self.model.fixed.orthonormal
        with thread_pools().limit(limits=self._threads):
            if restrained := self._unbounded.any():
                surface = Laplace(
                    self.data, x, model.offset, weak_prior(x, model.cell_sizes, self._unbounded != 0)
                )
                start = self._start(surface)
            else:
                surface = Laplace(self.data, x, model.offset)
                surface.modes, shares = self._top.modes, model.cell_sizes / model.cell_sizes.sum()
                start = np.concatenate([((self._top.eta - model.offset) * shares) @ x, self._top.theta])
            if measured:
                summit, vcov = climb_and_measure(surface, start)
            else:
                summit, vcov = climb(surface, start), np.zeros_like(model.fixed.scale)
        if not restrained:
            self._maxima[model.terms] = Maximum(summit.value, summit.converged)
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
