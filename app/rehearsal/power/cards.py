"""A block's design as arrays: every card that it can deal, and who gets which. None of it depends on answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from app.adaptive.up_down import UpDown
from app.paradigms._task import Labels
from app.rehearsal.psychometric import chance_of
from app.running.course import Design
from app.studies.conditions import Condition, Levels, all_factors, between_factors, condition_of, crossing
from app.studies.plan import Deck, group_of
from app.studies.schema import Study, TaskBlock

#: For each listener, the cards of each staircase in the order of its turns. Without staircases, one run.
Hands = list[list[NDArray[np.int32]]]


@dataclass(frozen=True, eq=False)
class Cards:
    """Each combination of the block's factors, within and between listeners, with each of its items."""

    study: Study
    block: TaskBlock

    @cached_property
    def cells(self) -> list[tuple[Levels, list[tuple[str, Labels]]]]:
        """Each cell's levels, with its items and their labels."""
        return [
            (levels, list(self.condition(levels).task.items().items()))
            for levels in crossing(all_factors(self.study, self.block))
        ]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each card: its levels, `item` and the item's labels."""
        rows = [{**levels, "item": item, **labels} for levels, items in self.cells for item, labels in items]
        table = pd.DataFrame(rows)
        return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))

    @cached_property
    def chance(self) -> NDArray[np.float64]:
        return np.array([chance_of(self.condition(levels)) for levels, items in self.cells for _ in items])

    @property
    def guess(self) -> float:
        """The model's floor, as in the analysis. A staircase strays towards chance, where a plain logit errs."""
        return float(self.chance.min()) if self.block.track else 0.0

    @cached_property
    def items(self) -> NDArray[np.intp]:
        return pd.factorize(self.table["item"])[0]

    @property
    def has_items(self) -> bool:
        return bool(self.items.any())

    @property
    def n_groups(self) -> int:
        """How many seats it takes to fill each of this block's groups."""
        return len(crossing(self.study.between)) if between_factors(self.study, self.block) else 1

    @cached_property
    def deck(self) -> Deck:
        return Deck.of_first_group(self.study, self.block)

    @property
    def n_runs(self) -> int:
        """A listener's staircases, or else conditions."""
        return len(self.deck.cards_by_track or self.deck.cells)

    @property
    def length(self) -> int:
        """Trials per staircase or per condition, as the study is written."""
        return round(self.deck.trial_count / self.n_runs)

    def condition(self, levels: Levels) -> Condition:
        return condition_of(self.study, self.block, levels)

    def resized(self, length: int) -> TaskBlock:
        """The block with this many trials per condition, or about this many per staircase."""
        block, rule = self.block, self.block.track
        if length == self.length:
            return block
        if not rule:
            return block.model_copy(update={"trials_per_cell": length})
        ratio = length / self.length
        scaled = {"max_trials": max(1, round(rule.max_trials * ratio))}
        if isinstance(rule, UpDown):
            # An odd number of reversals would lean towards the peaks or the troughs.
            scaled["average_last"] = max(2, 2 * int(rule.average_last * ratio / 2))
            scaled["reversals"] = rule.reversals and max(
                round(rule.reversals * ratio), scaled["average_last"]
            )
        return block.model_copy(update={"track": rule.model_copy(update=scaled)})

    def deal(self, block: TaskBlock, listeners: int) -> Hands:
        """What the first seats of the study would get, in this version of the block."""
        design, factors = Design(self.study), list(all_factors(self.study, block))
        keys = ((*map(levels.get, factors), item) for levels, items in self.cells for item, _ in items)
        numbers = {key: number for number, key in enumerate(keys)}
        hands = []
        for seat in range(listeners):
            deck = design.deck(block, group_of(self.study, seat))
            runs = _runs(deck, f"P{seat + 1:03d}")
            hands.append(
                [
                    np.array([numbers[*map(levels.get, factors), item] for levels, item in run], np.int32)
                    for run in runs
                ]
            )
        return hands


def _runs(deck: Deck, participant: str) -> list[list[tuple[Levels, str]]]:
    """A staircase meets the same cards in the same order, whenever the others end."""
    most = deck.block.track.max_trials if deck.block.track else deck.trial_count
    runs: dict[str | None, list[tuple[Levels, str]]] = {name: [] for name in deck.cards_by_track or [None]}
    for name, cards in deck.cards_by_track.items():
        if len(cards) == 1:
            cell, item, _ = deck.cards[cards[0]]
            runs[name] = [(deck.cells[cell], item)] * most
    turn, missing = 0, sum(most - len(run) for run in runs.values())
    while missing:
        slot = deck.slot(participant, turn)
        if len(runs[slot.track]) < most:
            runs[slot.track].append((slot.levels, slot.item))
            missing -= 1
        turn += 1
    return list(runs.values())
