"""The binomial likelihood, with p = guess + (1 − guess) F(η) and F logistic or normal."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis.mixed.cholesky import kernel
from auditory.errors import EarbenchError

LINKS = ("logit", "probit")
# The rows of the array that `Link.differentiate` fills.
SCORE, WEIGHT, WEIGHT_SLOPE, CURVATURE = range(4)


@dataclass(frozen=True)
class Link:
    name: str = "logit"
    guess: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in LINKS:
            raise EarbenchError(f"The link is logit or probit, not {self.name!r}.")
        if not 0 <= self.guess < 1:
            raise EarbenchError(f"guess is a proportion from 0 to below 1, such as 0.5, not {self.guess}.")

    @property
    def canonical(self) -> bool:
        """Whether the observed curvature equals the expected."""
        return self.name == "logit" and not self.guess

    @property
    def logit_units(self) -> float:
        """Roughly how far η goes on this scale for a step of one logit."""
        return 1.0 if self.name == "logit" else 0.5

    def probability(self, eta: np.ndarray) -> np.ndarray:
        return self.guess + (1 - self.guess) * (special.expit if self.name == "logit" else special.ndtr)(eta)

    def differentiate(self, eta: np.ndarray, counts: np.ndarray, out: np.ndarray) -> float:
        """The log-likelihood of `counts` (successes, then failures), without the binomial coefficients.

        Fills `out` with each row's score, expected weight, that weight's slope and observed curvature.
        """
        return _differentiate(eta, counts, self.name == "probit", float(self.guess), out)


def log_orderings(counts: np.ndarray) -> float:
    """The binomial coefficients' part of the log-likelihood."""
    mixed = counts[:, counts.all(axis=0)]
    return special.gammaln(mixed.sum(axis=0) + 1).sum() - special.gammaln(mixed + 1).sum()


@kernel
def _differentiate(eta: np.ndarray, counts: np.ndarray, probit: bool, guess: float, out: np.ndarray) -> float:
    loglik, product = 0.0, 1.0
    for i in range(len(eta)):
        if probit:
            x = min(max(eta[i], -25.0), 25.0)
            small = 0.5 * math.erfc(abs(x) / math.sqrt(2))
            below, above = (1 - small, small) if x > 0 else (small, 1 - small)
            density = math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
            bend, hazard = -x, density / above
        else:
            odds = math.exp(min(max(eta[i], -300.0), 300.0))
            above = 1 / (1 + odds)
            below = odds * above
            density, bend, hazard = below * above, above - below, below
        right, wrong = guess + (1 - guess) * below, (1 - guess) * above
        gain = (1 - guess) * density / right
        successes, failures = counts[0, i], counts[1, i]
        if successes + failures == 1 and successes * failures == 0:
            # Single trials share one logarithm among many.
            product *= successes * right + failures * wrong
            if product < 1e-150:
                loglik, product = loglik + math.log(product), 1.0
        else:
            loglik += successes * math.log(right) + failures * math.log(wrong)
        weight = (successes + failures) * gain * hazard
        out[SCORE, i] = successes * gain - failures * hazard
        out[WEIGHT, i] = weight
        out[WEIGHT_SLOPE, i] = weight * (2 * bend - gain + hazard)
        out[CURVATURE, i] = failures * hazard * (bend + hazard) - successes * gain * (bend - gain)
    return loglik + math.log(product)
