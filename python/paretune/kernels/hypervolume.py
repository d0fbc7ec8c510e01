"""The hypervolume: the volume that the points dominate, up to a reference point.

`reference` has one value per column, or is one number for them all, and stands on the worse side: above
the points in a minimised column, and below them in a maximised one. Rows on or beyond it add nothing.
Columns are minimised unless `maximize`, one bool or one per column, is true. Infinities are ordinary
values, and NaN raises a `ValueError` that names the row. An exact result that would take more than about a
quarter of an hour raises a `TooLargeError` at once.
"""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paretune._core import hypervolume as native
from paretune.arguments import whole_number
from paretune.kernels.arrays import Floats, Indices, Maximize, as_floats, as_points, signs

__all__ = [
    "hypervolume",
    "hypervolume_contributions",
    "hypervolume_estimate",
    "hypervolume_history",
    "select_subset",
]

MAX_SAMPLES = 2**31


class Estimate(NamedTuple):
    """An unbiased estimate, and about how far it typically lies from the truth."""

    value: float
    standard_error: float


def hypervolume(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> float:
    """Return the exact volume that the rows dominate, up to `reference`. No rows give 0.

    It takes O(n log n) for up to three columns. Up to six, it adds up the O(n^⌊m/2⌋) boxes of a
    decomposition (Lacour, Klamroth and Fonseca, arXiv:1510.01963), and beyond that it splits the problem
    around its largest box, again and again. The time thus grows steeply with the number of columns.

    >>> hypervolume([[1, 3], [3, 1]], [4, 4])
    5.0
    """
    return native.hypervolume(*_minimized(points, reference, maximize))


def hypervolume_contributions(
    points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False
) -> Floats:
    """Return the hypervolume that is lost when each row alone is removed.

    Dominated and repeated rows get 0. They still count for the others: a row loses nothing that a row
    behind it would cover in its place. It takes O(n log n) for up to three columns, and beyond that about
    five to ten times as long as the hypervolume.

    >>> hypervolume_contributions([[1, 4], [2, 2], [3, 3], [4, 1]], [5, 5])
    array([1., 3., 0., 1.])
    """
    return native.contributions(*_minimized(points, reference, maximize))


def hypervolume_estimate(
    points: ArrayLike,
    reference: ArrayLike,
    *,
    samples: int = 100_000,
    seed: int | None = None,
    maximize: Maximize = False,
) -> Estimate:
    """Return an estimate of the hypervolume and its standard error, for any number of columns.

    It measures the dominated region along at least `samples` quasi-random rays from the reference, in
    O(samples n m). The error falls with the square root of `samples` or faster. A `seed` fixes the result.

    >>> value, standard_error = hypervolume_estimate([[1, 3], [3, 1]], [4, 4], seed=0)
    >>> round(value, 3), standard_error < 1e-3
    (5.0, True)
    """
    samples = whole_number(samples, "samples", 1, MAX_SAMPLES)
    seed = int.from_bytes(os.urandom(8)) if seed is None else whole_number(seed, "seed", 0) % 2**64
    return Estimate(*native.estimate(*_minimized(points, reference, maximize), samples, seed))


def hypervolume_history(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> Floats:
    """Return the hypervolume of the first row, of the first two rows, and so on.

    One pass adds up what each row gains, at about the cost of one hypervolume with one more column.

    >>> hypervolume_history([[1, 3], [3, 3], [3, 1]], [4, 4])
    array([3., 3., 5.])
    """
    return native.history(*_minimized(points, reference, maximize))


def select_subset(points: ArrayLike, k: int, reference: ArrayLike, *, maximize: Maximize = False) -> Indices:
    """Return the indices of `k` rows, each of which adds the most hypervolume to those before it.

    Together they have at least 1 − 1/e of the hypervolume of the best `k` rows. A tie goes to the earlier
    row, so rows that add nothing come last, in their own order. With fewer than `k` rows, all are returned.

    >>> select_subset([[1, 4], [2, 2], [3, 3], [4, 0]], 2, [5, 5])
    array([1, 3])
    """
    array, corner = _minimized(points, reference, maximize)
    return native.select_subset(array, min(whole_number(k, "k", 0), len(array)), corner)


def undominated_boxes(points: ArrayLike, reference: ArrayLike) -> tuple[Floats, Floats]:
    """Return the lower and upper corners of disjoint boxes that fill what no row dominates below `reference`.

    Each has one row per box, and lower corners may be -inf. A new point `y` thus adds the hypervolume
    `(upper - maximum(lower, y)).clip(0).prod(1).sum()`. Past 256 MiB of boxes it raises `TooLargeError`.
    """
    return native.undominated_boxes(*_minimized(points, reference, False))


def _minimized(points: ArrayLike, reference: ArrayLike, maximize: Maximize) -> tuple[Floats, Floats]:
    """Return the points and the reference, with the signs of the maximised columns flipped."""
    array, corner = as_points(points, maximize), as_floats(reference, "reference")
    if corner.ndim != 1:
        if corner.ndim:
            raise ValueError(f"reference must have one value per column, not shape {corner.shape}")
        corner = np.full(array.shape[1], corner)
    if not len(array) and corner.size and np.ndim(points) == 1:
        array = array.reshape(0, corner.size)  # An empty list has any number of columns.
    # The extension refuses a reference of another length.
    if maximize is not False and corner.size == array.shape[1]:
        corner = corner * signs(maximize, corner.size)
    return array, corner
