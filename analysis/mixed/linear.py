"""Ranks and bases of tall matrices."""

from typing import cast

import numpy as np


def triangle(matrix: np.ndarray) -> np.ndarray:
    """R of the QR decomposition: a small matrix whose columns have the same lengths and angles."""
    return cast(np.ndarray, np.linalg.qr(matrix, mode="r"))


def orthonormaliser(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The triangular T for which the columns of `matrix @ T` are orthogonal, with mean squares of 1."""
    upper = triangle(matrix * np.sqrt(weights / weights.sum())[:, None])
    return np.linalg.inv(upper * np.sign(upper.diagonal())[:, None])


def independent_columns(matrix: np.ndarray) -> list[int]:
    """The columns that earlier ones don't determine, which are those that lme4 keeps."""
    upper = triangle(matrix)
    lengths = np.linalg.norm(upper, axis=0)
    if len(upper) == len(lengths) and (np.abs(upper.diagonal()) > 1e-7 * lengths).all():
        return list(range(len(lengths)))
    basis = np.zeros((len(upper),) * 2)
    kept: list[int] = []
    for index, column in enumerate(upper.T):
        for _ in range(2):  # the second pass removes the first one's rounding error
            column = column - (basis @ column) @ basis
        if (length := np.linalg.norm(column)) > 1e-7 * lengths[index]:
            basis[len(kept)] = column / length
            kept.append(index)
    return kept


def split_space(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal bases for the coefficients that these rows determine, and for those that they don't."""
    _, sizes, directions = np.linalg.svd(triangle(x))
    rank = np.count_nonzero(sizes > 1e-8 * sizes.max(initial=1))
    return directions[:rank].T, directions[rank:].T


def undetermined(x: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Which of the chosen rows are no combination of the rest."""
    return chosen & (np.linalg.norm(x @ split_space(x[~chosen])[1], axis=1) > 1e-7)


def weighted_basis(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span those of `x`, once each row is scaled by the root of its weight."""
    weighted = x * np.sqrt(weights)[:, None]
    sizes, directions = np.linalg.eigh(weighted.T @ weighted)
    kept = sizes > 1e-12 * sizes.max(initial=0)
    return weighted @ (directions[:, kept] / np.sqrt(sizes[kept]))
