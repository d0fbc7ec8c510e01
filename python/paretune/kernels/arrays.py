"""Users' array-likes as the C-ordered float64 arrays that the extension reads."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paretune._core.stacks import is_float_array
from paretune.values import as_array, find_rounding_tie

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Maximize: TypeAlias = bool | Sequence[bool] | Mask

_NO_COLUMNS = "points has no columns; give at least one objective"


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Convert real numbers of any dtype and memory order, with no copy where none is needed.

    Missing values become NaN. Integers that floats cannot tell apart are refused.
    """
    if is_float_array(values):
        return values
    if _are_floats(values):
        return np.array(values)
    try:
        array = as_array(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        with np.errstate(all="ignore"):
            array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if tie := find_rounding_tie(values, array):
        raise ValueError(
            f"{name} holds {tie[0]} and {tie[1]}, which are the same as 64-bit floats; "
            "subtract the column's least value first"
        )
    return array if array.flags.aligned else array.copy()


def as_points(points: ArrayLike, maximize: Maximize = False) -> Floats:
    """Return one point a row, with the signs of the maximised columns flipped. The input is never changed.

    An empty list stands for no points, and gets as many columns as `maximize` names, or else one.
    """
    array = as_floats(points, "points")
    if array.ndim != 2:
        if array.shape != (0,):
            remedy = "; write [point] for one point, or reshape(-1, 1) for one objective"
            raise ValueError(
                f"points must have one row per point and one column per objective, not shape {array.shape}"
                + (remedy if array.ndim == 1 else "")
            )
        array = array.reshape(0, max(np.size(maximize), 1))
    if not array.shape[1]:
        raise ValueError(_NO_COLUMNS)
    return array if maximize is False else array * signs(maximize, array.shape[1])


def as_sets(points: ArrayLike, maximize: Maximize = False) -> Floats:
    """Do as `as_points` does, but also accept a stack of sets, of shape (k, n, m)."""
    array = points if is_float_array(points) else as_floats(points, "points")
    if array.ndim not in (2, 3):
        if array.ndim > 3:
            raise ValueError(
                f"points must be one set of shape (n, m) or a stack of shape (k, n, m), not {array.shape}"
            )
        return as_points(array, maximize)
    if not array.shape[-1]:
        raise ValueError(_NO_COLUMNS)
    return array if maximize is False else array * signs(maximize, array.shape[-1])


def signs(maximize: Maximize, columns: int) -> Floats:
    """Return -1 for each maximised column and 1 for each other."""
    flags = np.asarray(maximize)
    if flags.dtype != np.bool_:
        raise TypeError(f"maximize must be one bool, or one bool per column, not {maximize!r}")
    if flags.shape not in ((), (columns,)):
        raise ValueError(
            f"maximize must be one bool, or one for each of the {columns} columns, not {maximize!r}"
        )
    return np.where(flags, -1.0, np.ones(columns))


def _are_floats(values: Any) -> bool:
    """Tell whether this is one plain float or a flat sequence of them, as a reference point often is."""
    return type(values) is float or (type(values) in (list, tuple) and {*map(type, values)} == {float})
