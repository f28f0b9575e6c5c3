"""Laplace's approximation to the log-likelihood, as glmer defines it, and its exact gradient.

With A = ZΛ(θ), η = Xβ + Au, expected weights W and H = I + AᵀWA at the mode û, it is
ℓ = log p(y | η) − |û|²/2 − ½ log det H. X is held only for its distinct rows, the cells.
"""

from dataclasses import dataclass

import numpy as np

from analysis.mixed.cholesky import Factor, kernel
from analysis.mixed.layout import Layout
from analysis.mixed.link import CURVATURE, SCORE, WEIGHT, WEIGHT_SLOPE, Link

# The squared Newton step, in the metric of H, at which the mode counts as found.
_MODE_TOLERANCE = 1e-11
_MAX_MODE_STEPS = 100


@dataclass(frozen=True)
class Data:
    """What all the models of one response share."""

    layout: Layout
    link: Link
    cells: np.ndarray  # each row's cell
    counts: np.ndarray  # each row's successes, then each row's failures


class Laplace:
    """A function of β and θ, joined in that order. It remembers the last mode and factor.

    `prior` gives each cell imaginary successes and as many failures, to which no chance floor applies.
    """

    def __init__(
        self, data: Data, x: np.ndarray, offset: np.ndarray, prior: np.ndarray | None = None
    ) -> None:
        self.data, self.x, self.offset = data, x, offset
        self.layout = data.layout
        self.n_fixed = x.shape[1]
        self.factor = Factor(self.layout.pattern)
        self.modes = np.zeros(self.layout.n_effects)
        self._restrained = np.flatnonzero([] if prior is None else prior[data.cells])
        if prior is not None:
            # Spread over a cell's rows as its trials are, they leave the random effects where they were.
            sizes = data.counts.sum(axis=0)
            shares = (prior / np.bincount(data.cells, sizes))[data.cells] * sizes
            self._prior = np.tile(shares[self._restrained], (2, 1))
        self._a = np.empty_like(self.layout.z)
        self._root = self._slope = np.empty(0)
        self._eta, self._pull = np.empty((2, len(data.cells)))
        self._rows = np.empty((4, len(data.cells)))
        self._factorised = False

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        layout, rows = self.layout, self._rows
        root = layout.root(parameters[self.n_fixed :])
        if not np.array_equal(root, self._root):
            self._root = root
            np.matmul(layout.z, root, out=self._a)
        fixed = self.x @ parameters[: self.n_fixed] + self.offset
        loglik = self._find_modes(fixed) - self._factorise()
        if not np.isfinite(loglik):
            self.modes, self._factorised = np.zeros_like(self.modes), False
            return -np.inf, np.zeros_like(parameters)

        self.factor.invert()
        by_root, by_cell, drag = np.zeros_like(root), np.zeros(len(fixed)), np.zeros_like(self.modes)
        design = layout.columns, self._a, layout.z
        _log_det_slopes(*design, layout.places, self.factor.inverse, rows, self._pull, drag, by_root)
        # What is left of the slope at the mode corrects the value and the gradient to first order.
        shift = self._solve_observed(drag - self._slope, 1e-18)
        loglik -= shift @ self._slope
        _mode_slopes(*design, self.data.cells, rows, self._pull, self.modes, shift, by_cell, by_root)
        return loglik, np.concatenate([by_cell @ self.x, by_root[layout.free]])

    def _conditional(self, fixed: np.ndarray, modes: np.ndarray) -> float:
        _predict(self.layout.columns, self._a, self.data.cells, fixed, modes, self._eta)
        value = self.data.link.differentiate(self._eta, self.data.counts, self._rows) - modes @ modes / 2
        if len(self._restrained):
            imaginary = np.empty((4, len(self._restrained)))
            value += Link(self.data.link.name).differentiate(
                self._eta[self._restrained], self._prior, imaginary
            )
            self._rows[:, self._restrained] += imaginary
        return value

    def _factorise(self) -> float:
        self.factor.values[:] = 0
        _assemble(self._a, self.layout.places, self._rows[WEIGHT], self.factor.values)
        self._factorised = True
        return self.factor.factorise()

    def _find_modes(self, fixed: np.ndarray) -> float:
        """Newton's method. An old factor serves for as long as the steps shrink quickly."""
        value, last = self._conditional(fixed, self.modes), np.inf
        if not self._factorised:
            self._factorise()
        for _ in range(_MAX_MODE_STEPS):
            slope = self._slope = -self.modes
            _collect(self.layout.columns, self._a, self._rows[SCORE], slope)
            step = self.factor.solve(slope)
            size = slope @ step
            if size < _MODE_TOLERANCE:
                return value
            if not size < min(1e-4 * last, 1e-3 * len(step)) and (last < np.inf or size > 1e-4):
                self._factorise()
                step = self._solve_observed(slope, 1e-6)
                size = slope @ step
            last = size
            for _ in range(40):
                reached = self._conditional(fixed, self.modes + step)
                if reached > value - 1e-11 * (1 + abs(value)):
                    break
                step /= 2
            else:
                break
            self.modes, value = self.modes + step, reached
        return np.nan

    def _solve_observed(self, vector: np.ndarray, tolerance: float) -> np.ndarray:
        """Solve with the observed curvature in place of W, by conjugate gradients on a fresh factor."""
        direction = self.factor.solve(vector)
        if self.data.link.canonical:
            return direction
        solved, residual = np.zeros_like(vector), vector
        size = first = residual @ direction
        for done in range(50):
            image = direction.copy()
            _multiply(self.layout.columns, self._a, self._rows[CURVATURE], direction, image)
            curvature = direction @ image
            # Far from the mode, a chance floor can make the surface convex.
            if curvature <= 0.01 * size:
                return solved if done else direction
            solved = solved + size / curvature * direction
            residual = residual - size / curvature * image
            preconditioned = self.factor.solve(residual)
            size, previous = residual @ preconditioned, size
            if size <= tolerance * first:
                break
            direction = preconditioned + size / previous * direction
        return solved

    def fixed_axes(self) -> np.ndarray:
        """A square root of β's covariance at the last point, were θ known."""
        weights = self._rows[WEIGHT]
        by_cell = np.bincount(self.data.cells, weights, len(self.x))
        cross = np.zeros((len(self.modes), self.n_fixed))
        _cross(self.layout.columns, self._a, self.data.cells, weights, self.x, cross)
        return _inverse_root((self.x.T * by_cell) @ self.x - self.factor.solve(cross.T) @ cross, 1e-10)

    def axes(self) -> np.ndarray:
        """Directions in which a unit is about one standard error at the last point. β's come first."""
        layout, blocks = self.layout, [self.fixed_axes()]
        for span, effects in sorted(zip(layout.spans, layout.effects, strict=True), key=lambda b: b[0].start):
            # Fisher's information for θ, if each level stood alone.
            size = span.stop - span.start
            learnt = np.eye(size) - self.conditional_covariances(effects)
            left, sds, right = np.linalg.svd(self._root[span, span])
            inverse_root = right.T / np.maximum(sds, 1e-6) @ left.T
            half = inverse_root.T @ learnt
            precision = half @ inverse_root
            row, column = np.tril_indices(size)
            block = np.tensordot(precision, learnt, (0, 0))[row[:, None], row, column[:, None], column]
            block += np.tensordot(half, half, (0, 0))[row[:, None], column, row, column[:, None]]
            # That vanishes at a boundary, where the curvature is of about this size instead.
            block += np.diag(0.3 * np.linalg.norm(precision[:, row, row], axis=0))
            blocks.append(_inverse_root(block, 0.1 / (1 + sds[0] ** 2)))
        axes, at = np.zeros((self.n_fixed + len(layout.free[0]),) * 2), 0
        for block in blocks:
            axes[at : at + len(block), at : at + len(block)] = block
            at += len(block)
        return axes

    def conditional_covariances(self, effects: np.ndarray) -> np.ndarray:
        """For each row of `effects`, their covariance given the data."""
        row, column = np.triu_indices(effects.shape[1])
        covariances = np.empty((len(effects), effects.shape[1], effects.shape[1]))
        covariances[:, row, column] = self.factor.inverse[self.layout.locate(effects)]
        covariances[:, column, row] = covariances[:, row, column]
        return covariances


def _inverse_root(information: np.ndarray, least: float) -> np.ndarray:
    sizes, directions = np.linalg.eigh(information)
    return directions / np.sqrt(np.maximum(sizes, least))


@kernel
def _predict(
    columns: np.ndarray,
    a: np.ndarray,
    cells: np.ndarray,
    fixed: np.ndarray,
    modes: np.ndarray,
    eta: np.ndarray,
) -> None:
    for i in range(len(a)):
        eta[i] = fixed[cells[i]] + _row_product(columns, a, i, modes)


@kernel
def _row_product(columns: np.ndarray, a: np.ndarray, i: int, vector: np.ndarray) -> float:
    total = 0.0
    for j in range(a.shape[1]):
        total += a[i, j] * vector[columns[i, j]]
    return total


@kernel
def _collect(columns: np.ndarray, a: np.ndarray, by_row: np.ndarray, out: np.ndarray) -> None:
    """Add Aᵀ by_row."""
    for i in range(len(a)):
        for j in range(a.shape[1]):
            out[columns[i, j]] += a[i, j] * by_row[i]


@kernel
def _multiply(
    columns: np.ndarray, a: np.ndarray, weights: np.ndarray, vector: np.ndarray, out: np.ndarray
) -> None:
    """Add AᵀWA vector."""
    for i in range(len(a)):
        weighted = weights[i] * _row_product(columns, a, i, vector)
        for j in range(a.shape[1]):
            out[columns[i, j]] += a[i, j] * weighted


@kernel
def _cross(
    columns: np.ndarray, a: np.ndarray, cells: np.ndarray, weights: np.ndarray, x: np.ndarray, out: np.ndarray
) -> None:
    """Add AᵀWX."""
    for i in range(len(a)):
        for j in range(a.shape[1]):
            weighted, effect, cell = weights[i] * a[i, j], columns[i, j], cells[i]
            for k in range(x.shape[1]):
                out[effect, k] += weighted * x[cell, k]


@kernel
def _assemble(a: np.ndarray, places: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    """Add AᵀWA."""
    width, one = np.uint64(a.shape[1]), np.uint64(1)
    for i in range(len(a)):
        pair = np.uint64(0)
        for j in range(width):
            weighted = weights[i] * a[i, j]
            for k in range(j, width):
                values[places[i, pair]] += weighted * a[i, k]
                pair += one


@kernel
def _log_det_slopes(
    columns: np.ndarray,
    a: np.ndarray,
    z: np.ndarray,
    places: np.ndarray,
    inverse: np.ndarray,
    rows: np.ndarray,
    pull: np.ndarray,
    drag: np.ndarray,
    by_root: np.ndarray,
) -> None:
    """The slopes of ½ log det H: by each η in `pull`, by u in `drag`, and by Λ taken from `by_root`."""
    width, one = np.uint64(a.shape[1]), np.uint64(1)
    solved = np.zeros(a.shape[1])
    for i in range(len(a)):
        pair, leverage = np.uint64(0), 0.0
        for j in range(width):
            total = solved[j] + inverse[places[i, pair]] * a[i, j]
            pair += one
            for k in range(j + one, width):
                entry = inverse[places[i, pair]]
                total += entry * a[i, k]
                solved[k] += entry * a[i, j]
                pair += one
            solved[j] = 0
            leverage += total * a[i, j]
            for k in range(j, width):
                by_root[k, j] -= rows[WEIGHT, i] * total * z[i, k]
        pull[i] = 0.5 * leverage * rows[WEIGHT_SLOPE, i]
        for j in range(width):
            drag[columns[i, j]] += pull[i] * a[i, j]


@kernel
def _mode_slopes(
    columns: np.ndarray,
    a: np.ndarray,
    z: np.ndarray,
    cells: np.ndarray,
    rows: np.ndarray,
    pull: np.ndarray,
    modes: np.ndarray,
    shift: np.ndarray,
    by_cell: np.ndarray,
    by_root: np.ndarray,
) -> None:
    """Add the slopes of ℓ that pass through η, allowing for the mode's own movement."""
    width = np.uint64(a.shape[1])
    for i in range(len(a)):
        slope = rows[SCORE, i] - pull[i] + rows[CURVATURE, i] * _row_product(columns, a, i, shift)
        by_cell[cells[i]] += slope
        for j in range(width):
            by_a = slope * modes[columns[i, j]] - rows[SCORE, i] * shift[columns[i, j]]
            for k in range(j, width):
                by_root[k, j] += by_a * z[i, k]
