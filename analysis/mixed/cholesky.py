"""Cholesky factor and selected inverse of H = I + AᵀWA, for any crossing and nesting of groupings.

The first columns (the head) are sparse. Crossing makes the last ones (the tail) fill in, and LAPACK takes
those. One flat array holds a matrix: the head's entries column by column, then the square tail.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg import lapack

from auditory.errors import EarbenchError

MAX_TAIL = 12_000
# BLAS is about this many times as fast as indexed loops, so it pays from this sparseness on.
_DENSE_GAIN = 12

kernel = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})


class Pattern(NamedTuple):
    """Where the factor has entries."""

    starts: np.ndarray  # of each head column in `rows`; the diagonal comes first
    rows: np.ndarray
    tail_starts: np.ndarray  # where each head column reaches the tail's rows
    panel_rows: np.ndarray  # for head columns dense enough for BLAS, their row in the panel; else -1
    n_tail: int


def find_pattern(columns: np.ndarray, level_ends: np.ndarray, grouping_ends: np.ndarray) -> Pattern:
    """`columns` lists each data row's effects in rising order; the rows are sorted by their first.

    The other two give, for each effect, the end of its level's effects and of its grouping's.
    """
    starts, rows = _eliminate(columns, level_ends, grouping_ends)
    n_head = len(starts) - 1
    n_tail = len(level_ends) - n_head
    if n_tail > MAX_TAIL:
        raise EarbenchError(
            f"Besides the largest grouping's, {n_tail:,} random effects are crossed. The limit is {MAX_TAIL:,}."
        )
    in_tail = np.diff(np.concatenate([[0], np.cumsum(rows >= n_head)])[starts])
    dense = in_tail * _DENSE_GAIN > max(n_tail, 4 * _DENSE_GAIN)
    return Pattern(starts, rows, starts[1:] - in_tail, np.where(dense, np.cumsum(dense) - 1, -1), n_tail)


class Factor:
    """Fill `values` with the lower triangle of AᵀWA, then call `factorise`."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.n_head = len(pattern.starts) - 1
        self.values = np.zeros(len(pattern.rows) + pattern.n_tail**2)
        self.inverse = np.zeros_like(self.values)
        self._panel = np.zeros((np.count_nonzero(pattern.panel_rows >= 0), pattern.n_tail))
        self._product = np.zeros_like(self._panel)

    def _tail(self, flat: np.ndarray) -> np.ndarray:
        """The tail in Fortran's order, so that LAPACK works on it in place."""
        return flat[len(self.pattern.rows) :].reshape((self.pattern.n_tail,) * 2).T

    def factorise(self) -> float:
        """Add the identity and factorise. Returns half the log determinant."""
        half_log_det = _factorise_head(*self.pattern, self.values, self._panel)
        if self.pattern.n_tail:
            tail = self._tail(self.values)
            tail -= (self._panel.T @ self._panel).T
            _, failed = lapack.dpotrf(tail, lower=True, overwrite_a=True)
            half_log_det += np.nan if failed else np.log(tail.diagonal()).sum()
        return half_log_det

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """H⁻¹ times one vector, or times each row of a matrix."""
        solved = np.array(vectors, ndmin=2, order="C")
        _forward(self.pattern.starts, self.pattern.rows, self.values, solved)
        if self.pattern.n_tail and len(solved):
            rest = solved[:, self.n_head :].T
            rest[:] = lapack.dpotrs(self._tail(self.values), rest, lower=True)[0]
        _backward(self.pattern.starts, self.pattern.rows, self.values, solved)
        return solved.reshape(vectors.shape)

    def invert(self) -> None:
        """Fill `inverse` with H⁻¹ wherever the factor has an entry, by Takahashi's recurrence."""
        if self.pattern.n_tail:
            tail = self._tail(self.inverse)
            tail[:] = self._tail(self.values)
            lapack.dpotri(tail, lower=True, overwrite_c=True)
            _mirror(tail.T)
            np.matmul(self._panel, tail, out=self._product)
        _invert_head(*self.pattern, self.values, self._product, self.inverse)


@kernel
def _eliminate(
    columns: np.ndarray, level_ends: np.ndarray, grouping_ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's rows: those of its data and of its children in the elimination tree."""
    size = len(level_ends)
    starts = np.zeros(size + 1, np.int64)
    rows = np.empty(size + columns.size, np.uint32)
    last_child, sibling, marked = np.full(size, -1), np.full(size, -1), np.full(size, -1)
    datum = 0
    for column in range(size):
        start = starts[column]
        if start + size > len(rows):
            rows = np.concatenate((rows, rows))
        rows[start], marked[column], end = column, column, start + 1
        child = last_child[column]
        while child >= 0 or (datum < len(columns) and columns[datum, 0] == column):
            if child >= 0:
                linked, child = rows[starts[child] + 1 : starts[child + 1]], sibling[child]
            else:
                linked, datum = columns[datum], datum + 1
            for row in linked:
                if marked[row] != column:
                    rows[end], marked[row], end = row, column, end + 1
        _sort(rows, start, end)
        other_levels = 0
        for at in range(start, end):
            other_levels += level_ends[column] <= rows[at] < grouping_ends[column]
        # The tail begins where a grouping's own levels have become densely linked.
        if (
            other_levels * _DENSE_GAIN > grouping_ends[column] - column
            and (end - start) * _DENSE_GAIN > size - column
        ):
            return starts[: column + 1].copy(), rows[:start].copy()
        starts[column + 1] = end
        if end > start + 1:
            parent = rows[start + 1]
            sibling[column], last_child[parent] = last_child[parent], column
    return starts, rows[: starts[size]].copy()


@kernel
def _sort(rows: np.ndarray, start: int, end: int) -> None:
    """Shell's sort. Numba's own takes seconds to compile, and these runs are nearly in order."""
    gap = end - start
    while gap > 1:
        gap = gap // 3 + 1
        for at in range(start + gap, end):
            row, to = rows[at], at
            while to - gap >= start and rows[to - gap] > row:
                rows[to], to = rows[to - gap], to - gap
            rows[to] = row


@kernel
def _seek(rows: np.ndarray, start: int, end: int, row: int) -> int:
    """The place of a row that is known to lie in rows[start:end], most often first."""
    while rows[start] != row:
        middle = (start + end) >> 1
        if rows[middle] > row:
            start, end = start + 1, middle
        else:
            start = middle
    return start


@kernel
def locate_pairs(starts: np.ndarray, rows: np.ndarray, n_tail: int, columns: np.ndarray) -> np.ndarray:
    """For each data row, where each pair of its effects lies in a flat matrix."""
    n_head, width = len(starts) - 1, columns.shape[1]
    places = np.empty((len(columns), width * (width + 1) // 2), np.uint32)
    for i in range(len(columns)):
        pair = 0
        for j in range(width):
            column = np.int64(columns[i, j])
            for k in range(j, width):
                if column < n_head:
                    places[i, pair] = _seek(rows, starts[column], starts[column + 1], columns[i, k])
                else:
                    places[i, pair] = len(rows) + (column - n_head) * n_tail + columns[i, k] - n_head
                pair += 1
    return places


@kernel
def _factorise_head(
    starts: np.ndarray,
    rows: np.ndarray,
    tail_starts: np.ndarray,
    panel_rows: np.ndarray,
    n_tail: int,
    values: np.ndarray,
    panel: np.ndarray,
) -> float:
    n_head = len(starts) - 1
    tail = values[len(rows) :]
    for j in range(n_tail):
        tail[j * n_tail + j] += 1
    half_log_det = 0.0
    for column in range(n_head):
        start, middle, end = starts[column], tail_starts[column], starts[column + 1]
        pivot = values[start] = np.sqrt(values[start] + 1)
        half_log_det += np.log(pivot)
        for at in range(start + 1, end):
            values[at] /= pivot
        for at in range(start + 1, middle):
            to, last = starts[rows[at]], starts[rows[at] + 1]
            for below in range(at, end):
                to = _seek(rows, to, last, rows[below])
                values[to] -= values[at] * values[below]
                to += 1
        for at in range(middle, end):
            if panel_rows[column] >= 0:
                panel[panel_rows[column], rows[at] - n_head] = values[at]
            else:
                for below in range(at, end):
                    tail[(rows[at] - n_head) * n_tail + rows[below] - n_head] -= values[at] * values[below]
    return half_log_det


@kernel
def _invert_head(
    starts: np.ndarray,
    rows: np.ndarray,
    tail_starts: np.ndarray,
    panel_rows: np.ndarray,
    n_tail: int,
    values: np.ndarray,
    product: np.ndarray,
    inverse: np.ndarray,
) -> None:
    n_head = len(starts) - 1
    tail = inverse[len(rows) :]
    for column in range(n_head - 1, -1, -1):
        start, middle, end = starts[column], tail_starts[column], starts[column + 1]
        for at in range(middle, end):
            total = 0.0
            if panel_rows[column] >= 0:
                total = product[panel_rows[column], rows[at] - n_head]
            else:
                for other in range(middle, end):
                    total += tail[(rows[at] - n_head) * n_tail + rows[other] - n_head] * values[other]
            inverse[at] = total
        for at in range(middle - 1, start, -1):
            source, last = starts[rows[at]], starts[rows[at] + 1]
            total = inverse[source] * values[at]
            for below in range(at + 1, end):
                source = _seek(rows, source + 1, last, rows[below])
                total += inverse[source] * values[below]
                inverse[below] += inverse[source] * values[at]
            inverse[at] = total
        pivot, total = values[start], 0.0
        for at in range(start + 1, end):
            inverse[at] /= -pivot
            total += inverse[at] * values[at]
        inverse[start] = (1 / pivot - total) / pivot


@kernel
def _mirror(square: np.ndarray) -> None:
    for j in range(len(square)):
        for k in range(j):
            square[j, k] = square[k, j]


@kernel
def _forward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> None:
    for vector in vectors:
        for column in range(len(starts) - 1):
            solved = vector[column] = vector[column] / values[starts[column]]
            for at in range(np.uint64(starts[column] + 1), np.uint64(starts[column + 1])):
                vector[rows[at]] -= values[at] * solved


@kernel
def _backward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> None:
    for vector in vectors:
        for column in range(len(starts) - 2, -1, -1):
            total = vector[column]
            # Downwards within a column too, or the processor can't fetch ahead in a large factor.
            for at in range(starts[column + 1] - 1, starts[column], -1):
                total -= values[np.uint64(at)] * vector[rows[np.uint64(at)]]
            vector[column] = total / values[starts[column]]
