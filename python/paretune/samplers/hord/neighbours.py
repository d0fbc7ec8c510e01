"""Distances to trials that the RBF does not hold, and the values that stand in for failed ones."""

import numpy as np

from paretune.kernels.arrays import Floats, Mask
from paretune.surrogates.blas import one_blas_thread

# Bounds the memory of a matrix of distances.
POINTS_PER_BLOCK = 5000


def blocks(rows: Floats) -> list[Floats]:
    """Cut rows into parts that are small enough to measure at once."""
    return np.split(rows, range(POINTS_PER_BLOCK, len(rows), POINTS_PER_BLOCK))


def nearest_distances(points: Floats, others: Floats) -> Floats:
    """Return each point's distance to the nearest of `others`."""
    squares = np.concatenate([_squared_distances(others, block).min(axis=0) for block in blocks(points)])
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def locally_worst(points: Floats, values: Floats, failed: Mask, neighbours: int) -> Floats:
    """Give each failed row the worst values of its nearest `neighbours` that did not fail.

    The worst of all would be a spike among good results, and one crash by chance would ruin the model there.
    """
    if not failed.any():
        return values
    squares = _squared_distances(points[failed], points[~failed])
    count = min(neighbours, squares.shape[1])
    filled = values.copy()
    filled[failed] = values[~failed][np.argpartition(squares, count - 1, axis=1)[:, :count]].max(axis=1)
    return filled


@one_blas_thread()
def _squared_distances(rows: Floats, columns: Floats) -> Floats:
    squares = -2 * rows @ columns.T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", columns, columns)
    return squares
