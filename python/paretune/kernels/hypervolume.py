"""The hypervolume: the volume that the points dominate, up to a reference point.

`reference` has one value per column, or is one number for them all, and stands on the worse side: above
the points in a minimised column, and below them in a maximised one. Rows on or beyond it add nothing.
Columns are minimised unless `maximize`, one bool or one per column, is true. Infinities are ordinary
values, and NaN raises a `ValueError` that names the row. An exact result that would take more than about a
quarter of an hour raises a `TooLargeError` at once.
"""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from paretune._core import hypervolume as native
from paretune._core.stacks import is_float_array
from paretune.arguments import whole_number
from paretune.kernels.arrays import Floats, Indices, Maximize, as_floats, as_points, as_sets, signs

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


def hypervolume(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> Any:
    """Return the exact volume that the rows dominate, up to `reference`. No rows give 0.

    It takes O(n log n) for up to three columns. Up to six, it adds up the O(n^⌊m/2⌋) boxes of a
    decomposition (Lacour, Klamroth and Fonseca, arXiv:1510.01963), and beyond that it splits the problem
    around its largest box, again and again. The time thus grows steeply with the number of columns, except
    on curves and surfaces.

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            One set gives a float, and a stack an array of k volumes.
        reference: The corner on the worse side of the points: one number, one for each column or, for a
            stack, one row for each set.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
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

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            A stack gives one row of results for each set.
        reference: The corner on the worse side of the points: one number, one for each column or, for a
            stack, one row for each set.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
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
    O(samples n m). The error falls with the square root of `samples` or faster.

    Args:
        points: One point a row and one objective a column.
        reference: The corner on the worse side of the points: one number, or one for each column.
        samples: The least number of rays.
        seed: Fixes the result. Without it, each call draws other rays.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> value, standard_error = hypervolume_estimate([[1, 3], [3, 1]], [4, 4], seed=0)
        >>> round(value, 3), standard_error < 1e-3
        (5.0, True)
    """
    samples = whole_number(samples, "samples", 1, MAX_SAMPLES)
    seed = int.from_bytes(os.urandom(8)) if seed is None else whole_number(seed, "seed", 0) % 2**64
    return Estimate(*native.estimate(*_one_minimized(points, reference, maximize), samples, seed))


def hypervolume_history(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> Floats:
    """Return the hypervolume of the first row, of the first two rows, and so on.

    One pass adds up what each row gains, at about the cost of one hypervolume with one more column.

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            A stack gives one row of results for each set.
        reference: The corner on the worse side of the points: one number, one for each column or, for a
            stack, one row for each set.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> hypervolume_history([[1, 3], [3, 3], [3, 1]], [4, 4])
        array([3., 3., 5.])
    """
    return native.history(*_minimized(points, reference, maximize))


def select_subset(points: ArrayLike, k: int, reference: ArrayLike, *, maximize: Maximize = False) -> Indices:
    """Return the indices of `k` rows, each of which adds the most hypervolume to those before it.

    Together they have at least 1 − 1/e of the hypervolume of the best `k` rows. A tie goes to the earlier
    row, so rows that add nothing come last, in their own order. With fewer than `k` rows, all are returned.

    Args:
        points: One point a row and one objective a column.
        k: How many rows to choose.
        reference: The corner on the worse side of the points: one number, or one for each column.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> select_subset([[1, 4], [2, 2], [3, 3], [4, 0]], 2, [5, 5])
        array([1, 3])
    """
    array, corner = _one_minimized(points, reference, maximize)
    return native.select_subset(array, min(whole_number(k, "k", 0), len(array)), corner)


def undominated_boxes(points: ArrayLike, reference: ArrayLike) -> tuple[Floats, Floats]:
    """Return the lower and upper corners of disjoint boxes that fill what no row dominates below `reference`.

    Each has one row per box, and lower corners may be -inf. A new point `y` thus adds the hypervolume
    `(upper - maximum(lower, y)).clip(0).prod(1).sum()`. Past 256 MiB of boxes it raises `TooLargeError`.
    """
    return native.undominated_boxes(*_one_minimized(points, reference, False))


def _minimized(points: ArrayLike, reference: ArrayLike, maximize: Maximize) -> tuple[Floats, Floats]:
    """Return the sets and their references, with the signs of the maximised columns flipped."""
    array = as_sets(points, maximize)
    corner = reference if is_float_array(reference) else as_floats(reference, "reference")
    if not corner.ndim:
        corner = corner.repeat(array.shape[-1])
    elif not len(array) and corner.ndim == np.ndim(points) == 1 and corner.size:
        array = array.reshape(0, corner.size)  # An empty list has any number of columns.
    elif array.ndim == 3 and corner.shape not in (shapes := (array.shape[2:], array.shape[::2])):
        raise ValueError(
            f"reference must be one number, or have shape {shapes[0]} for all the sets or shape {shapes[1]} "
            f"for each, not shape {corner.shape}"
        )
    elif corner.ndim >= array.ndim:
        raise ValueError(f"reference must have one value per column, not shape {corner.shape}")
    # The extension refuses a reference of another length.
    if maximize is not False and corner.shape[-1] == array.shape[-1]:
        corner = corner * signs(maximize, array.shape[-1])
    return array, corner


def _one_minimized(points: ArrayLike, reference: ArrayLike, maximize: Maximize) -> tuple[Floats, Floats]:
    """Do as `_minimized` does, for a kernel that takes no stack."""
    array, corner = _minimized(points, reference, maximize)
    return as_points(array), corner
