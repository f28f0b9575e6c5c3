"""Simulated listeners go down the study's own staircases."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.adaptive import Rule, TrackState
from app.rehearsal.power.axis import tracked_values, true_threshold
from app.rehearsal.power.statements import Floats
from app.rehearsal.psychometric import accuracy_at, logit_for


class Run(NamedTuple):
    """One listener's way down one staircase."""

    cards: NDArray[np.int32]
    values: list[float]
    correct: list[bool]
    end: TrackState


@dataclass(frozen=True, eq=False)
class Staircases:
    rule: Rule
    logits: Floats  # cards × tracked values
    chance: Floats  # for each card

    @cached_property
    def _values(self) -> Floats:
        return tracked_values(self.rule)

    @cached_property
    def _tables(self) -> tuple[list[float], list[list[float]]]:
        # One number at a time, lists are several times quicker than arrays.
        return self._values.tolist(), self.logits.tolist()

    def run(self, cards: NDArray[np.int32], shifts: Floats, rng: np.random.Generator) -> Run:
        """`shifts` holds this listener's log-odds on each of the block's cards, against the average."""
        rule, (grid, logits) = self.rule, self._tables
        # Each trial's luck is drawn first, as the log-odds that a right answer would take.
        needed = logit_for(rng.random(len(cards)), self.chance[cards]) - shifts[cards]
        state, values, correct = rule.begin(), [], []
        for card, need in zip(cards.tolist(), needed.tolist(), strict=True):
            value, curve = rule.presented(state), logits[card]
            above = bisect(grid, value, 1, len(grid) - 1)
            share = (value - grid[above - 1]) / (grid[above] - grid[above - 1])
            right = curve[above - 1] + share * (curve[above] - curve[above - 1]) > need
            values.append(value)
            correct.append(right)
            state = rule.advance(state, right)
            if state.outcome:
                break
        return Run(cards[: len(values)], values, correct, state)

    def judge(self, hand: list[NDArray[np.int32]], runs: list[Run], shifts: Floats) -> Iterator[tuple]:
        """For each staircase: its number, true threshold, threshold, outcome, trials and whether it met a bound."""
        bounds = self._values[0], self._values[-1]
        for number, (dealt, run) in enumerate(zip(hand, runs, strict=True)):
            cards = np.unique(dealt)
            curves = accuracy_at(self.logits[cards] + shifts[cards, None], self.chance[cards, None])
            true = true_threshold(self.rule, self._values, curves.mean(axis=0))
            # To start at a bound is not to hit it, unless the staircase never gets away.
            later = list(dropwhile(run.values[0].__eq__, run.values)) or run.values
            hit = min(later) <= bounds[0] or max(later) >= bounds[1]
            yield number, true, run.end.threshold, run.end.outcome, len(run.values), hit
