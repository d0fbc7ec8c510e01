"""Pareto ranks, the non-dominated filter and crowding distances.

A point dominates another if it is no worse in every column and better in at least one. Infinities are
ordinary values, and NaN raises a `ValueError` that names the row.
"""

from numpy.typing import ArrayLike

from paretune._core import pareto as native
from paretune.kernels.arrays import Floats, Indices, Mask, Maximize, as_sets

__all__ = ["crowding_distance", "is_nondominated", "pareto_rank"]


def pareto_rank(points: ArrayLike, *, maximize: Maximize = False) -> Indices:
    """Return the number of each row's front.

    Front 0 holds the rows that no other dominates, front 1 those that only front 0 dominates, and so on.
    Equal rows share a front. It takes O(n log n) for two objectives, and O(m n²) at worst.

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            A stack gives one row of results for each set.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> pareto_rank([[1, 4], [2, 2], [3, 3], [4, 4]])
        array([0, 0, 1, 2])
    """
    return native.rank(as_sets(points, maximize))


def is_nondominated(points: ArrayLike, *, weak: bool = False, maximize: Maximize = False) -> Mask:
    """Return which rows no other row dominates. Equal rows are all kept.

    It takes O(n log n) for up to three objectives (Kung, Luccio and Preparata, 1975), and O(m n²) at worst.

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            A stack gives one row of results for each set.
        weak: Keep a row unless another is better in every column.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> is_nondominated([[1, 4], [2, 2], [2, 3], [3, 3]])
        array([ True,  True, False, False])
    """
    return native.nondominated(as_sets(points, maximize), weak)


def crowding_distance(points: ArrayLike, *, maximize: Maximize = False) -> Floats:
    """Return how much room each row has, taking all the rows as one front, as NSGA-II does.

    Each column adds the gap between the row's two neighbours, as a share of the column's finite range.
    The rows at a column's ends get infinity, and a constant column adds nothing. Tied values stand in
    row order, so `maximize` matters only where there are ties.

    Args:
        points: One point a row and one objective a column, or a stack of such sets with shape (k, n, m).
            A stack gives one row of results for each set.
        maximize: Whether larger values are better: one bool, or one for each column.

    Examples:
        >>> crowding_distance([[0, 8], [1, 4], [3, 2], [4, 0]])
        array([ inf, 1.5 , 1.25,  inf])
    """
    return native.crowding(as_sets(points, maximize))
