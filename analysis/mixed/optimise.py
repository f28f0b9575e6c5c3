"""Climb the Laplace likelihood, and measure its curvature at the top."""

from typing import NamedTuple

import numpy as np

from analysis.mixed.laplace import Laplace

MAX_STEPS = 1000
# Twice the gain that is still expected. Estimates then lie within 1e-4 standard errors of the top.
TOLERANCE = 2e-9
_SCORING_STEPS = 8
_RUNAWAY_SD = 500
_DIFFERENCE_SE = 3e-4
# A curvature this small, against the expected one, marks variance parameters that the data don't identify.
_FLAT = 2e-3


class Summit(NamedTuple):
    parameters: np.ndarray
    value: float
    gradient: np.ndarray
    converged: bool


def climb(
    surface: Laplace, start: np.ndarray, inverse: np.ndarray | None = None, *, tolerance: float = TOLERANCE
) -> Summit:
    """Fisher scoring while the top is far, and BFGS from there. The surface is left at the result."""
    at, (value, gradient) = start, surface(start)
    if not np.isfinite(value):
        return Summit(at, value, gradient, converged=False)
    scoring = inverse is None
    for count in range(MAX_STEPS):
        if scoring or inverse is None:
            axes = surface.axes()
            inverse = axes @ axes.T
        step = inverse @ gradient
        gain = gradient @ step
        if gain < tolerance:
            return Summit(at, value, gradient, converged=True)
        if np.abs(at[surface.n_fixed :]).max(initial=0) > _RUNAWAY_SD:
            break
        scoring = scoring and gain > 3 and count < _SCORING_STEPS
        step *= _reach(surface, at, step)
        modes = surface.modes
        for _ in range(25):
            reached, slope = surface(at + step)
            expected = gradient @ step
            if reached > value + 1e-4 * expected - 1e-13 * abs(value) - 1e-10:
                break
            surface.modes = modes
            step *= np.clip(0.5 * expected / (expected + value - reached), 0.1, 0.5)
        else:
            return Summit(at, *surface(at), converged=gain < 1e-5)
        change = gradient - slope
        if (curvature := change @ step) > 1e-3 * expected:
            mapped = inverse @ change
            half = np.outer(step, (1 + change @ mapped / curvature) / 2 * step - mapped) / curvature
            inverse = inverse + half + half.T
        else:
            # The surface is flat or convex this way, so take longer strides along it.
            inverse = inverse + 2 * np.outer(step, step) / expected
        at, value, gradient = at + step, reached, slope
    return Summit(at, value, gradient, converged=False)


def _reach(surface: Laplace, at: np.ndarray, step: np.ndarray) -> float:
    """The part of a step that is safe: a leap could land where the likelihood is flat."""
    n = surface.n_fixed
    eta = np.abs(surface.x @ step[:n]) / (3 + np.abs(surface.x @ at[:n] + surface.offset))
    theta = np.abs(step[n:]) / (0.3 + 0.6 * np.abs(at[n:]))
    return 1 / max(1.0, eta.max(), theta.max(initial=0))


def measure(surface: Laplace, summit: Summit) -> tuple[Summit, np.ndarray]:
    """The top, checked against the Hessian over all parameters, and the covariance of β from that Hessian."""
    n = surface.n_fixed
    for last in (False, False, True):
        axes = surface.axes()
        hessian = _hessian(surface, summit, axes)
        curvatures, directions = np.linalg.eigh(hessian)
        directions = axes @ directions
        inverse = directions / np.maximum(np.abs(curvatures), _FLAT) @ directions.T
        saddle = curvatures.min(initial=0) < -10 * _FLAT
        settled = not saddle and summit.gradient @ inverse @ summit.gradient < 1e-6
        if settled or last:
            break
        again = climb(surface, summit.parameters + 0.3 * saddle * directions[:, 0], inverse)
        if again.value < summit.value - 1e-6:
            surface(summit.parameters)
            break
        summit = again
    if len(hessian) == n:
        marginal = np.eye(n)  # without random effects, R's glm reports the expected information
    else:
        curvatures, directions = np.linalg.eigh(hessian[n:, n:])
        cross = hessian[:n, n:] @ directions[:, curvatures > _FLAT]
        marginal = hessian[:n, :n] - cross / curvatures[curvatures > _FLAT] @ cross.T
    curvatures, directions = np.linalg.eigh(marginal)
    if not (curvatures > 0).all():
        curvatures, settled = np.ones(n), False
    root = axes[:n, :n] @ directions / np.sqrt(curvatures)
    return summit._replace(converged=settled), root @ root.T


def _hessian(surface: Laplace, summit: Summit, axes: np.ndarray) -> np.ndarray:
    """Minus the Hessian along `axes`, from differences of the exact gradient."""
    modes, hessian = surface.modes, np.empty_like(axes)
    for index, axis in enumerate(axes.T):
        slope = surface(summit.parameters + _DIFFERENCE_SE * axis)[1]
        hessian[index] = (summit.gradient - slope) @ axes / _DIFFERENCE_SE
        surface.modes = modes
    surface(summit.parameters)
    return (hessian + hessian.T) / 2
