"""The random part of a model, arranged for the factorisation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.mixed.cholesky import find_pattern, locate_pairs
from analysis.mixed.linear import orthonormaliser


@dataclass(frozen=True)
class Block:
    """One random term: its columns of Z, and each row's level of its grouping."""

    grouping: str
    levels: np.ndarray
    n_levels: int
    z: np.ndarray


class Layout:
    """Numbers the effects so that the factor stays sparse, and makes each term's columns orthonormal.

    Every row has the same number of effects, its width. Λ is one block-diagonal matrix of that width,
    and θ lists the blocks' lower triangles. Arrays here hold the given rows in the order `order`.
    """

    def __init__(self, blocks: Sequence[Block], trials: np.ndarray) -> None:
        width = sum(block.z.shape[1] for block in blocks)
        z, columns = np.empty((len(trials), width)), np.empty((len(trials), width), np.uint32)
        self.spans = [slice(0)] * len(blocks)  # each block's columns of z
        self.effects = [np.empty(0, int)] * len(blocks)  # each block's effects, a row for each level
        self.scales = [np.empty(0)] * len(blocks)  # from orthonormal effects to those of the given columns
        free = np.zeros((width, width), bool)
        level_ends, grouping_ends, at, self.n_effects = [np.empty(0, int)], [np.empty(0, int)], 0, 0
        for members in _elimination_order(blocks):
            first = blocks[members[0]]
            size = sum(blocks[member].z.shape[1] for member in members)
            # Rare levels go first: they cause the least fill.
            rank = np.argsort(np.argsort(np.bincount(first.levels), kind="stable"))
            starts = self.n_effects + size * rank
            for member in members:
                given = blocks[member].z
                span = self.spans[member] = slice(at, at + given.shape[1])
                self.scales[member] = orthonormaliser(given, trials)
                self.effects[member] = starts[:, None] + np.arange(given.shape[1])
                z[:, span] = given @ self.scales[member]
                columns[:, span] = self.effects[member][first.levels]
                free[span, span] = np.tri(given.shape[1], dtype=bool)
                at, starts = span.stop, starts + given.shape[1]
            level_ends.append(self.n_effects + size * (1 + np.arange(first.n_levels).repeat(size)))
            self.n_effects += size * first.n_levels
            grouping_ends.append(np.full(size * first.n_levels, self.n_effects))
        self.order = np.argsort(columns[:, 0], kind="stable") if width else np.arange(len(trials))
        self.z, self.columns = z.take(self.order, axis=0), columns.take(self.order, axis=0)
        self.free = np.nonzero(free)
        self.pattern = find_pattern(self.columns, np.concatenate(level_ends), np.concatenate(grouping_ends))
        self.places = self.locate(self.columns)

    def locate(self, effects: np.ndarray) -> np.ndarray:
        return locate_pairs(
            self.pattern.starts, self.pattern.rows, self.pattern.n_tail, effects.astype(np.uint32, copy=False)
        )

    def root(self, theta: np.ndarray) -> np.ndarray:
        """Λ, a square root of the effects' covariance."""
        root = np.zeros((self.z.shape[1],) * 2)
        root[self.free] = theta
        return root


def _elimination_order(blocks: Sequence[Block]) -> list[list[int]]:
    """The blocks by grouping: the largest first, each followed by those in which it is nested."""
    groupings: dict[str, list[int]] = {}
    for index, block in enumerate(blocks):
        groupings.setdefault(block.grouping, []).append(index)
    waiting = sorted(
        groupings.values(), key=lambda g: -sum(blocks[i].n_levels * blocks[i].z.shape[1] for i in g)
    )
    ordered: list[list[int]] = []
    while waiting:
        parents = (g for g in waiting if ordered and _nested(blocks[ordered[-1][0]], blocks[g[0]]))
        ordered.append(next(parents, waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def _nested(inner: Block, outer: Block) -> bool:
    parent = np.empty(inner.n_levels, outer.levels.dtype)
    parent[inner.levels] = outer.levels
    return np.array_equal(parent[inner.levels], outer.levels)
