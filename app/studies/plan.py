"""Who gets which trials, in what order. Everything follows from seeds, so nothing of it is stored."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.paradigms._task import Labels
from app.studies.conditions import Levels, between_factors, condition_of, crossing, first_levels
from app.studies.schema import Block, Study, TaskBlock

# Cards and tracks are shuffled in batches this large, or the last of a batch could be told by elimination.
_LEAST_DECK = 40
_TURNS_PER_ROUND = 10


def seeded(*place: Any) -> np.random.Generator:
    """The same generator for the same place, on any machine."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(json.dumps(place).encode()).digest()[:16]))


def group_of(study: Study, seat: int) -> Levels:
    """Seats are numbered from 0. Each run of as many seats as there are groups holds every group once."""
    return crossing(study.between)[_group_number(study, seat)]


def _group_number(study: Study, seat: int) -> int:
    count = len(crossing(study.between))
    return int(seeded(study.name, study.seed, "groups", seat // count).permutation(count)[seat % count])


def blocks_in_order(study: Study, seat: int) -> list[Block]:
    """Balanced orders are the rows of a Williams square. Consent, questions and checks keep their places."""
    places = [
        n for n, block in enumerate(study.blocks) if isinstance(block, TaskBlock) and not block.pass_mark
    ]
    if study.block_order == "fixed" or len(places) < 2:
        return study.blocks
    count = len(places)
    first = [(n + 1) // 2 if n % 2 else -(n // 2) for n in range(count)]
    rows = [[(entry + shift) % count for entry in first] for shift in range(count)]
    rows += [row[::-1] for row in rows] if count % 2 else []
    row = rows[(seat // len(crossing(study.between)) + _group_number(study, seat)) % len(rows)]
    moved = {place: study.blocks[places[entry]] for place, entry in zip(places, row, strict=True)}
    return [moved.get(n, block) for n, block in enumerate(study.blocks)]


class Slot(NamedTuple):
    levels: Levels
    item: str
    labels: Labels
    side: int
    track: str | None


@dataclass(frozen=True, eq=False)
class Deck:
    """A block's cards for one group of listeners: each combination of factors with each of its items."""

    study: Study
    block: TaskBlock
    group: Levels

    @cached_property
    def cells(self) -> list[Levels]:
        between = {name: self.group[name] for name in between_factors(self.study, self.block)}
        return [cell | between for cell in crossing(self.block.within)]

    @cached_property
    def cards(self) -> list[tuple[int, str, Labels]]:
        return [
            (number, item, labels)
            for number, cell in enumerate(self.cells)
            for item, labels in condition_of(self.study, self.block, cell).task.items().items()
        ]

    @cached_property
    def cards_by_cell(self) -> list[NDArray]:
        cells = np.array([cell for cell, _, _ in self.cards])
        return np.split(np.arange(len(cells)), np.flatnonzero(np.diff(cells)) + 1)

    @cached_property
    def cards_by_track(self) -> dict[str, list[int]]:
        tracks: dict[str, list[int]] = {}
        for number, (cell, item, labels) in enumerate(self.cards if self.block.track else ()):
            facts = {"item": item, **labels, **self.cells[cell]}
            name = " ".join(str(facts[key]) for key in self.block.track.per) if self.block.track else ""
            tracks.setdefault(name or self.block.name, []).append(number)
        return tracks

    @cached_property
    def trial_count(self) -> int:
        """Without practice. With staircases it is an estimate."""
        if self.block.track:
            return self.block.track.usual_trials * len(self.cards_by_track)
        return len(self.cells) * self.block.trials_per_cell if self.block.trials_per_cell else len(self.cards)

    @classmethod
    def of_first_group(cls, study: Study, block: TaskBlock) -> "Deck":
        return cls(study, block, first_levels(study, block))

    def slot(self, participant: str, turn: int) -> Slot:
        """The participant's turn of the block proper. A block with staircases never runs out of turns."""
        seed = (self.study.name, self.study.seed, participant, self.block.name)
        if not self.block.track:
            return self._slot(_fixed_order(self, seed)[turn], None)
        names = list(self.cards_by_track)
        if self.block.track.order == "alternating":
            own_turn, track = divmod(turn, len(names))
        else:
            number, place = divmod(turn, _TURNS_PER_ROUND * len(names))
            order = seeded(*seed, "round", number).permutation(_TURNS_PER_ROUND * len(names)) % len(names)
            track = int(order[place])
            own_turn = number * _TURNS_PER_ROUND + int((order[:place] == track).sum())
        cards = self.cards_by_track[names[track]]
        size = len(cards) * -(-_LEAST_DECK // len(cards))
        number, place = divmod(own_turn, size)
        rng = seeded(*seed, "track", track, number)
        return self._slot(
            (cards[rng.permutation(size)[place] % len(cards)], _sides(size, rng)[place]), names[track]
        )

    def practice_slot(self, participant: str, turn: int) -> Slot:
        """Practice goes round the conditions, so that a few trials show each kind."""
        seed = (self.study.name, self.study.seed, participant, self.block.name, "practice")
        cell = seeded(*seed).permutation(len(self.cells))[turn % len(self.cells)]
        rng = seeded(*seed, turn)
        slot = self._slot((rng.choice(self.cards_by_cell[cell]), rng.integers(2)), None)
        start = (
            {self.block.track.setting: self.block.track.presented(self.block.track.begin())}
            if self.block.track
            else {}
        )
        return slot._replace(levels=slot.levels | start | self.block.practice_settings)

    def _slot(self, card_and_side: Any, track: str | None) -> Slot:
        card, side = card_and_side
        cell, item, labels = self.cards[card]
        return Slot(self.cells[cell], item, labels, int(side), track)


def trial_counts(study: Study) -> list[int]:
    """A listener's trials in each task, with practice. With staircases they are estimates."""
    return [Deck.of_first_group(study, block).trial_count + block.practice for block in study.tasks]


def _sides(count: int, rng: np.random.Generator) -> NDArray:
    return rng.permutation((np.arange(count) + rng.integers(2)) % 2)


@lru_cache(maxsize=4096)
def _fixed_order(deck: Deck, seed: tuple) -> NDArray:
    """Rows of (card, side). Items are dealt from one pack across cells, so that all are used equally often."""
    rng = seeded(*seed, "order")
    runs: dict[tuple, list[NDArray]] = {}
    packs: dict[int, NDArray] = {}
    dealt = 0
    for cell, cards in zip(deck.cells, deck.cards_by_cell, strict=True):
        count = deck.block.trials_per_cell or len(cards)
        pack = packs.setdefault(len(cards), rng.permutation(len(cards)))
        hand = cards[pack[(dealt + np.arange(count)) % len(cards)]]
        dealt += count
        run = runs.setdefault(tuple(cell[name] for name in deck.block.grouped_by), [])
        run.append(np.column_stack([hand, _sides(count, rng)]))
    shuffled = [rng.permutation(np.concatenate(run)) for run in runs.values()]
    return np.concatenate([shuffled[n] for n in rng.permutation(len(shuffled))]).astype(np.int32)
