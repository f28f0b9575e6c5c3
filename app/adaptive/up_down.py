"""Transformed (Levitt 1971) and weighted (Kaernbach 1991) up-down staircases."""

from abc import abstractmethod
from dataclasses import dataclass
from statistics import fmean, geometric_mean
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from app.adaptive.rule import CONVERGED, Rule, TrackState

HARDER, EASIER = -1, 1


@dataclass
class _Memory:
    streak: int = 0  # right answers in a row if positive, wrong ones if negative
    direction: int = 0
    last_reversals: tuple[float, ...] = ()
    pushes: int = 0  # moves in a row that a bound has stopped
    reversals_at_push: int = -1


class UpDown(Rule):
    start: float = Field(description="The first value")
    steps: list[PositiveFloat] = Field(
        min_length=1, max_length=50, description="Step sizes: the first, then one more after each reversal"
    )
    reversals: int = Field(10, ge=0, description="Stop after this many reversals; 0 runs to max_trials")
    average_last: int = Field(
        6, ge=1, le=1000, description="The threshold is the mean of this many reversals"
    )
    max_at_bound: int = Field(5, ge=1, description="Give up after a bound stops this many moves in a row")

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if not min(self.easiest, self.hardest) <= self.start <= max(self.easiest, self.hardest):
            raise ValueError("start must lie between easiest and hardest")
        if self.multiply and min(self.steps) <= 1:
            raise ValueError("steps that multiply must be above 1")
        if 0 < self.reversals < self.average_last:
            raise ValueError(f"average_last ({self.average_last}) is more than reversals ({self.reversals})")
        return self

    @abstractmethod
    def _move(self, streak: int, reversals: int) -> float:
        """How many steps towards easier this streak earns: negative for harder, 0 to stay."""

    @property
    def usual_trials(self) -> int:
        return min(self.max_trials, 4 * self.reversals or self.max_trials)

    def begin(self) -> TrackState:
        return TrackState(self.start)

    def advance(self, state: TrackState, correct: bool) -> TrackState:
        memory = _Memory(**state.memory)
        memory.streak = max(memory.streak, 0) + 1 if correct else min(memory.streak, 0) - 1
        value, reversals = state.value, state.reversals
        if move := self._move(memory.streak, reversals):
            direction = EASIER if move > 0 else HARDER
            if memory.direction == -direction:
                reversals += 1
                memory.last_reversals = (*memory.last_reversals, self.presented(state))[-self.average_last :]
            value = self._stepped(value, move, self.steps[min(reversals, len(self.steps) - 1)])
            memory.streak, memory.direction = 0, direction
            memory.pushes = memory.pushes + 1 if value == state.value else 0
            if memory.pushes:
                memory.reversals_at_push = reversals
        return self._judged(TrackState(value, state.trials + 1, reversals, memory=vars(memory)), memory)

    def _stepped(self, value: float, move: float, step: float) -> float:
        signed = move if self.easiest > self.hardest else -move
        wanted = value * step**signed if self.multiply else value + step * signed
        low, high = sorted((self.easiest, self.hardest))
        # Rounding keeps 0.1 + 0.2 from exporting as 0.30000000000000004.
        return min(max(round(wanted, 9), low), high)

    def _judged(self, state: TrackState, memory: _Memory) -> TrackState:
        if memory.pushes >= self.max_at_bound:
            return state.ended(f"stuck at the {'easiest' if memory.direction == EASIER else 'hardest'} value")
        if state.trials < self.max_trials and not 0 < self.reversals <= state.reversals:
            return state
        if state.reversals < (self.reversals or self.average_last):
            return state.ended("too few reversals")
        if memory.reversals_at_push > min(state.reversals - self.average_last, state.reversals // 2):
            return state.ended("held back by a bound")
        return state.ended(CONVERGED, (geometric_mean if self.multiply else fmean)(memory.last_reversals))

    def _describe_course(self) -> str:
        steps = ", then ".join(f"{step:g}" for step in self.steps)
        end = f"{self.reversals} reversals or " if self.reversals else ""
        return (
            f"aimed at {self.target_accuracy:.1%} correct moved {self.setting} from {self.start:g} by "
            f"{'factors' if self.multiply else 'steps'} of {steps}, between {self.easiest:g} and "
            f"{self.hardest:g}, for {end}{self.max_trials} trials. The threshold was the "
            f"{'geometric ' if self.multiply else ''}mean of the last {self.average_last} reversals."
        )


class Transformed(UpDown):
    rule: Literal["transformed"] = "transformed"
    right_for_harder: int = Field(2, ge=1, le=20, description="Right answers in a row that make it harder")
    wrong_for_easier: int = Field(1, ge=1, le=20, description="Wrong answers in a row that make it easier")
    fast_start: bool = Field(False, description="One right answer makes it harder, until the first reversal")

    @property
    def target_accuracy(self) -> float:
        # Where a run of right answers is as likely as not to come before a run of wrong ones.
        right, wrong = self.right_for_harder, self.wrong_for_easier
        low, high = 0.0, 1.0
        for _ in range(40):
            p = (low + high) / 2
            harder_first = p ** (right - 1) * (1 - (1 - p) ** wrong)
            easier_first = (1 - p) ** (wrong - 1) * (1 - p**right)
            low, high = (p, high) if harder_first < easier_first else (low, p)
        return p

    def _move(self, streak: int, reversals: int) -> float:
        if streak >= (1 if self.fast_start and not reversals else self.right_for_harder):
            return HARDER
        return EASIER if -streak >= self.wrong_for_easier else 0

    def describe(self) -> str:
        start = " but 1 until the first reversal" if self.fast_start else ""
        return (
            f"A transformed up-down staircase ({self.right_for_harder} right for harder{start}, "
            f"{self.wrong_for_easier} wrong for easier) {self._describe_course()}"
        )


class Weighted(UpDown):
    rule: Literal["weighted"] = "weighted"
    target: float | None = Field(
        None, gt=0, lt=1, description="Proportion correct to hold; by default halfway from chance to 1"
    )

    @property
    def target_accuracy(self) -> float:
        return self.target or (1 + self.chance) / 2

    def _move(self, streak: int, reversals: int) -> float:
        return HARDER if streak > 0 else self.target_accuracy / (1 - self.target_accuracy)

    def describe(self) -> str:
        return f"A weighted up-down staircase {self._describe_course()}"
