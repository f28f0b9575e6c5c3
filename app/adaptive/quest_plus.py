"""QUEST+ (Watson 2017): each trial takes the value that is expected to tell most about the listener."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from app.adaptive.rule import CONVERGED, Rule, TrackState
from auditory.errors import EarbenchError

_VALUES = 41
_THRESHOLDS = 80
#: Thresholds are also considered this far past each bound, as a share of the range. Otherwise a listener
#: who never hears anything would be given one just inside it.
_OVERHANG = 0.3
_USUAL_WIDTHS = tuple(np.geomspace(0.05, 0.8, 7).tolist())  # as shares of the range
_LOGITS_10_TO_90 = 2 * math.log(9)
_MOST_PAST_A_BOUND = 0.05
_SURELY_PAST_A_BOUND = 0.99
_LEAST_TRIALS = 12


@dataclass(frozen=True)
class _Grid:
    """Each column is one possible listener: a threshold, a width and a lapse rate."""

    values: list[float]  # from hardest to easiest
    thresholds: NDArray  # 0 at the hardest value, and 1 at the easiest
    p_right: NDArray  # one row per value
    log_likelihood: NDArray  # the rows of wrong answers, and then those of right ones
    entropy: NDArray

    def posterior(self, tally: list[int]) -> NDArray:
        log_posterior = np.array(tally, dtype=float) @ self.log_likelihood
        weights = np.exp(np.maximum(log_posterior - log_posterior.max(), -100))
        return weights / weights.sum()

    def most_telling(self, posterior: NDArray) -> float:
        """The least expected entropy of the posterior is the most information in the answer."""
        information = _entropy(self.p_right @ posterior) - self.entropy @ posterior
        return self.values[int(information.round(12).argmax())]


class QuestPlus(Rule):
    rule: Literal["quest_plus"] = "quest_plus"
    max_trials: int = Field(60, ge=1, le=10_000, description="The most answers that one staircase takes")
    start: float | None = Field(None, description="The first value; by default the most telling one")
    target: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Proportion correct at the threshold; by default halfway from chance to 1",
    )
    widths: list[PositiveFloat] = Field(
        [],
        max_length=20,
        description="Possible distances from 10% to 90% of the curve's rise (ratios, if steps multiply); "
        "by default seven, from 5% to 80% of the range",
    )
    lapse_rates: list[Annotated[float, Field(ge=0, le=0.5)]] = Field(
        [0.005, 0.02, 0.06], min_length=1, max_length=10, description="Possible shares of blind guesses"
    )
    stop_at_sd: float = Field(
        0,
        ge=0,
        description="Stop once the threshold's standard deviation is this small; 0 runs to max_trials",
    )

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        low, high = sorted((self.easiest, self.hardest))
        if self.start is not None and not low <= self.start <= high:
            raise ValueError("start must lie between easiest and hardest")
        if self.multiply and min(self.widths, default=2) <= 1:
            raise ValueError("widths are ratios where steps multiply, and must be above 1")
        return self

    @property
    def target_accuracy(self) -> float:
        # Checked here because `chance` comes from the paradigm, after validation.
        target = self.target or (1 + self.chance) / 2
        best = 1 - (1 - self.chance) * max(self.lapse_rates)
        if not self.chance < target < best:
            raise EarbenchError(
                f"The staircase's target must lie between chance ({self.chance:.3g}) and {best:.3g}."
            )
        return target

    def begin(self) -> TrackState:
        grid = self._grid()
        tally = [0] * len(grid.log_likelihood)
        value = grid.most_telling(grid.posterior(tally)) if self.start is None else self.start
        return TrackState(value, memory={"tally": tally, "direction": 0})

    def advance(self, state: TrackState, correct: bool) -> TrackState:
        """The tally of wrong and right answers at each value is all that the posterior depends on."""
        grid, tally = self._grid(), list(state.memory["tally"])
        tally[grid.values.index(self.presented(state)) + correct * len(grid.values)] += 1
        posterior = grid.posterior(tally)
        value = grid.most_telling(posterior)
        before = state.memory["direction"]
        direction = (value > state.value) - (value < state.value) or before
        memory = {"tally": tally, "direction": direction}
        after = TrackState(value, state.trials + 1, state.reversals + (direction * before < 0), memory=memory)
        return self._judged(after, grid.thresholds, posterior.reshape(_THRESHOLDS, -1).sum(axis=1))

    def _judged(self, state: TrackState, places: NDArray, belief: NDArray) -> TrackState:
        past = {"hardest": belief[places <= 0].sum(), "easiest": belief[places >= 1].sum()}
        reached = [bound for bound, mass in past.items() if mass > _MOST_PAST_A_BOUND]
        thresholds = _value_at(places, self.hardest, self.easiest, self.multiply)
        sd = math.sqrt(belief @ (thresholds - belief @ thresholds) ** 2)
        settled = max(past.values()) > _SURELY_PAST_A_BOUND or (sd < self.stop_at_sd and not reached)
        if state.trials < self.max_trials and not (settled and state.trials >= _LEAST_TRIALS):
            return state
        if len(reached) == 2:
            return state.ended("too uncertain")
        if reached:
            return state.ended(f"may lie at or past the {reached[0]} value")
        state.memory["threshold_sd"] = round(sd, 6)
        mean = _value_at(belief @ places, self.hardest, self.easiest, self.multiply)
        return state.ended(CONVERGED, round(float(mean), 6))

    def _grid(self) -> _Grid:
        return _grid_of(
            (self.hardest, self.easiest, self.multiply),
            whole=self.whole,
            start=self.start,
            chance=self.chance,
            target=self.target_accuracy,
            widths=tuple(self.widths),
            lapse_rates=tuple(self.lapse_rates),
        )

    def describe(self) -> str:
        end = f", or until its standard deviation fell to {self.stop_at_sd:g}" if self.stop_at_sd else ""
        return (
            f"QUEST+ (Watson 2017) chose {self.setting} between {self.easiest:g} and {self.hardest:g}, with a "
            f"logistic function{' of its logarithm' if self.multiply else ''} whose threshold, slope and lapse "
            f"rate had flat priors. The threshold, at {self.target_accuracy:.1%} correct, was the posterior mean "
            f"after {self.max_trials} trials{end}."
        )


def _value_at(place: NDArray, hardest: float, easiest: float, multiply: bool) -> NDArray:
    return hardest * (easiest / hardest) ** place if multiply else hardest + (easiest - hardest) * place


def _entropy(p: NDArray) -> NDArray:
    return -p * np.log(p) - (1 - p) * np.log1p(-p)


@lru_cache(maxsize=16)
def _grid_of(
    axis: tuple[float, float, bool],
    *,
    whole: bool,
    start: float | None,
    chance: float,
    target: float,
    widths: tuple[float, ...],
    lapse_rates: tuple[float, ...],
) -> _Grid:
    hardest, easiest, multiply = axis
    low, high = sorted((hardest, easiest))
    scale = np.log if multiply else np.asarray
    span = scale(easiest) - scale(hardest)
    steps = _value_at(np.linspace(0, 1, _VALUES), *axis).round(9).clip(low, high).tolist()
    offered = steps if start is None else [*steps, start]
    values = sorted({round(value) if whole else value for value in offered}, reverse=bool(span < 0))
    places = (scale(values) - scale(hardest)) / span

    thresholds = np.linspace(-_OVERHANG, 1 + _OVERHANG, _THRESHOLDS)
    shares = scale(widths) / abs(span) if widths else _USUAL_WIDTHS
    threshold, width, lapse = (a.ravel() for a in np.meshgrid(thresholds, shares, lapse_rates, indexing="ij"))
    rise = (1 - chance) * (1 - lapse)
    at_target = np.log((target - chance) / (chance + rise - target))
    logit = at_target + _LOGITS_10_TO_90 * (places[:, None] - threshold) / width
    p_right = np.clip(chance + rise * (1 + np.tanh(logit / 2)) / 2, 1e-3, 1 - 1e-9)
    return _Grid(values, thresholds, p_right, np.log(np.vstack([1 - p_right, p_right])), _entropy(p_right))
