"""Calling the user's function, and checking what it returns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paretune.kernels.arrays import Floats, as_floats

PARTS = ("losses", "constraints", "equalities")


class Objective:
    """The user's function, as a map from points to losses and to constraints that hold at or below 0."""

    def __init__(self, function: Callable[[Floats], Any], tolerance: ArrayLike) -> None:
        if not callable(function):
            raise TypeError(f"f must be a function of an (n, d) matrix, not {function!r}")
        self._function = function
        self._tolerance = as_floats(tolerance, "tolerance")
        if self._tolerance.ndim > 1 or not ((self._tolerance >= 0) & (self._tolerance < np.inf)).all():
            raise ValueError(
                f"tolerance must be 0 or more: one number, or one per equality, not {tolerance!r}"
            )
        # The number of columns of each part, as the first call returned them.
        self._widths: tuple[int, ...] | None = None

    def __call__(self, points: Floats) -> tuple[Floats, Floats | None]:
        """Return arrays that the function has no hold on. A loss that is not finite becomes NaN."""
        count = len(points)
        try:
            returned = self._function(points.copy())
        except (IndexError, TypeError, ValueError) as error:
            if self._widths is None:
                error.add_note(
                    f"f gets a matrix with one point a row, here {points.shape}; variable i is x[:, i]"
                )
            raise
        if isinstance(returned, tuple):
            losses, constraints, widths = self._read_parts(returned, count)
        else:
            losses, constraints = _columns(returned, "losses", count), None
            widths = (losses.shape[1], 0, 0)
        if widths != self._widths:
            self._set_widths(widths)
        if np.count_nonzero(is_infinite := np.isinf(losses)):
            losses[is_infinite] = np.nan
        return losses, constraints

    def _read_parts(
        self, parts: tuple[Any, ...], count: int
    ) -> tuple[Floats, Floats | None, tuple[int, ...]]:
        if len(parts) not in (2, 3):
            raise ValueError(
                f"f returned a tuple of {len(parts)}, but a tuple means (losses, constraints) or (losses, "
                "constraints, equalities); join several objectives with np.column_stack"
            )
        losses = _columns(parts[0], "losses", count)
        limits = _columns(parts[1], "constraints", count)
        equalities = _columns(parts[2] if len(parts) == 3 else None, "equalities", count)
        widths = losses.shape[1], limits.shape[1], equalities.shape[1]
        if equalities.size:
            if self._tolerance.shape not in ((), equalities.shape[1:]):
                raise ValueError(
                    f"tolerance has {self._tolerance.size} values, but f returned {widths[2]} equalities"
                )
            # Two smooth sides, where an absolute value would have a kink at the very place that matters.
            limits = np.hstack([limits, equalities - self._tolerance, -equalities - self._tolerance])
        return losses, limits if limits.size else None, widths

    def _set_widths(self, widths: tuple[int, ...]) -> None:
        if not widths[0]:
            raise ValueError("f returned no losses; it must return one for each row, or a row of them")
        for name, width, before in zip(PARTS, widths, self._widths or widths, strict=True):
            if width != before:
                raise ValueError(f"f returned {width} columns of {name}, but {before} in its first call")
        self._widths = widths


def _columns(values: Any, name: str, count: int) -> Floats:
    """Return a copy with one row per point. None stands for no columns."""
    if values is None:
        return np.empty((count, 0))
    array = as_floats(values, f"the {name} that f returns")
    if array is not values and name != "losses" and np.asarray(values).dtype == bool:
        raise TypeError(f"the {name} that f returns must be amounts, not bools: for a <= b, return a - b")
    if array.shape == (count,):
        return array[:, None].copy()
    if array.ndim != 2 or len(array) != count:
        raise ValueError(
            f"f got a matrix with {count} row{'s' * (count > 1)}, one per point, and must return {name} of "
            f"shape ({count},) or ({count}, columns), not {array.shape}; sum over axis=1, and join columns "
            "with np.column_stack"
        )
    return array.copy()
