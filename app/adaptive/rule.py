"""What every staircase has: a setting to move, bounds, a cap on trials, and a state."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from app.strict import Strict

CONVERGED = "converged"


@dataclass(frozen=True)
class TrackState:
    """Plain data, kept in SQL between trials. Its size does not grow with the number of trials."""

    value: float
    trials: int = 0
    reversals: int = 0
    outcome: str | None = None  # set when the track ends: CONVERGED, or why there is no threshold
    threshold: float | None = None
    memory: dict = field(default_factory=dict)  # the rule's own

    def ended(self, outcome: str, threshold: float | None = None) -> Self:
        return replace(self, outcome=outcome, threshold=threshold)


class Rule(Strict):
    setting: str = Field(description="The numeric setting that the staircase moves")
    per: list[str] = Field([], description="Factors or item labels; each combination gets its own staircase")
    order: Literal["shuffled", "alternating"] = Field("shuffled", description="How staircases take turns")
    easiest: float = Field(description="The bound on the easy side")
    hardest: float = Field(description="The bound on the hard side")
    multiply: bool = Field(False, description="Steps multiply the value, instead of adding to it")
    max_trials: int = Field(100, ge=1, le=10_000, description="The most answers that one staircase takes")
    chance: float = Field(
        0.5, ge=0, lt=1, description="Proportion right by guessing; taken from the paradigm"
    )
    whole: bool = Field(False, description="Present whole numbers; taken from the setting")

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.easiest == self.hardest:
            raise ValueError("easiest and hardest must differ")
        if self.multiply and "_db" in self.setting:
            raise ValueError("a value in dB is stepped by adding, so multiply cannot be true")
        if self.multiply and min(self.easiest, self.hardest) <= 0:
            raise ValueError("steps that multiply need bounds above 0")
        return self

    def presented(self, state: TrackState) -> float:
        return round(state.value) if self.whole else state.value

    @property
    @abstractmethod
    def target_accuracy(self) -> float:
        """The proportion correct that the track converges on."""

    @property
    def usual_trials(self) -> int:
        """About how many trials a track takes, for progress bars and planning."""
        return self.max_trials

    @abstractmethod
    def begin(self) -> TrackState: ...

    @abstractmethod
    def advance(self, state: TrackState, correct: bool) -> TrackState: ...

    @abstractmethod
    def describe(self) -> str:
        """The rule as a sentence for a methods section."""
