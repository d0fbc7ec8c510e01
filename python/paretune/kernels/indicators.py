"""How closely a set of points comes to a reference set, such as the true Pareto front. Less is better.

Both sets have one point a row. Columns are minimised unless `maximize`, one bool or one per column, is true.
`reference` must be finite and have a row. `points` may hold infinities, and with no rows the result is
infinite. NaN raises a `ValueError` that names the row.
"""

from numpy.typing import ArrayLike

from paretune._core import indicators as native
from paretune.arguments import flag
from paretune.kernels.arrays import Floats, Maximize, as_floats, as_points, signs

__all__ = ["epsilon_indicator", "igd", "igd_plus"]


def igd(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> float:
    """Return the inverted generational distance: the mean distance from a reference row to its nearest point.

    A distance has no direction, so `maximize` changes nothing. IGD can prefer a set that another dominates,
    which `igd_plus` never does.

    >>> igd([[0, 4], [4, 0]], [[0, 4], [1, 4]])
    0.5
    """
    return native.igd(*_minimized(points, reference, maximize))


def igd_plus(points: ArrayLike, reference: ArrayLike, *, maximize: Maximize = False) -> float:
    """Return IGD+, in which a distance counts only the columns where the point is worse than the reference.

    It is 0 if every reference row is dominated or equalled by a point.

    >>> igd_plus([[0, 4], [4, 0]], [[1, 4], [2, 2]])
    1.0
    """
    return native.igd_plus(*_minimized(points, reference, maximize))


def epsilon_indicator(
    points: ArrayLike, reference: ArrayLike, *, multiplicative: bool = False, maximize: Maximize = False
) -> float:
    """Return how much the points must improve in every column to dominate or equal every reference row.

    It is an amount, and negative if the points have room to spare. With `multiplicative` it is a factor, and
    all values must be above 0.

    >>> epsilon_indicator([[1, 6], [6, 1]], [[1, 4], [4, 1]])
    2.0
    >>> epsilon_indicator([[1, 6], [6, 1]], [[1, 4], [4, 1]], multiplicative=True)
    1.5
    """
    if not flag(multiplicative, "multiplicative"):
        return native.epsilon_additive(*_minimized(points, reference, maximize))
    array, targets = _minimized(points, reference, False)
    is_maximized = () if maximize is False else (signs(maximize, array.shape[1]) < 0).tolist()
    return native.epsilon_multiplicative(array, targets, is_maximized)


def _minimized(points: ArrayLike, reference: ArrayLike, maximize: Maximize) -> tuple[Floats, Floats]:
    """Return both sets, with the signs of the maximised columns flipped."""
    targets = as_floats(reference, "reference")
    if targets.ndim != 2:
        raise ValueError(f"reference must be a set of points, one a row, not shape {targets.shape}")
    array = as_floats(points, "points")
    if array.shape == (0,):
        array = array.reshape(0, targets.shape[1])
    array = as_points(array, maximize)
    # The extension refuses sets of different widths.
    if maximize is not False and targets.shape[1] == array.shape[1]:
        targets = as_points(targets, maximize)
    return array, targets
