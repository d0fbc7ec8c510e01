"""The bounds of a search, and the map between them and the unit cube that the methods work in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paretune.errors import TooLargeError
from paretune.evolution import Variables
from paretune.kernels.arrays import Floats, Mask, as_floats
from paretune.kernels.space import Scaling

MAX_VARIABLES = 100_000
# A range's width then stays finite, and every whole number in it is a float.
MAX_BOUND = 1e300
MAX_INTEGER_BOUND = 2**52

FORMS = "one (low, high) pair per variable, such as [(0, 1)] * 10, or two arrays (lower, upper)"


class Box:
    """The range of each variable. `width` is the number of variables, if something else tells it."""

    def __init__(self, bounds: Any, integers: ArrayLike, width: int | None) -> None:
        lower, upper = _sides(bounds, width)
        if len(lower) > MAX_VARIABLES:
            raise TooLargeError(f"bounds has {len(lower):,} variables; the limit is {MAX_VARIABLES:,}")
        is_integer = _integer_mask(integers, len(lower))
        size = np.maximum(abs(lower), abs(upper))
        _refuse(~(size <= MAX_BOUND), f"must be finite numbers within ±{MAX_BOUND:g}", lower, upper)
        _refuse(lower > upper, "must have low <= high", lower, upper)
        _refuse(is_integer & (size > MAX_INTEGER_BOUND), "of an integer must lie within ±2**52", lower, upper)
        self._lower = np.where(is_integer, np.ceil(lower), lower)
        self._upper = np.where(is_integer, np.floor(upper), upper)
        _refuse(self._lower > self._upper, "of an integer must hold a whole number", lower, upper)
        self._is_integer = is_integer
        self._spans = self._upper - self._lower + is_integer
        self.variables = Variables(np.where(is_integer, self._spans, np.where(lower < upper, np.inf, 1)))
        #: `points(unit)` returns a new matrix of the points at unit codes, always within the bounds.
        self.points = Scaling(self._lower, self._upper, self._spans, is_integer).points

    def unit(self, points: Floats) -> Floats:
        """Return the unit codes of points. An integer gets the middle of its share of the axis."""
        offsets = points - self._lower + self._is_integer / 2
        unit = np.full(points.shape, 0.5)
        np.divide(offsets, self._spans, out=unit, where=self._spans > 0)
        return unit

    def require_inside(self, points: Floats, name: str) -> None:
        """Refuse points that the search could not have proposed."""
        if points.shape[1] != len(self._lower):
            raise ValueError(f"{name} has {points.shape[1]} variables, but bounds has {len(self._lower)}")
        for is_bad, rule in (
            (self._is_integer & (points != np.round(points)), "be a whole number"),
            (~((self._lower <= points) & (points <= self._upper)), "lie within the bounds"),
        ):
            if is_bad.any():
                row, column = np.argwhere(is_bad)[0]
                raise ValueError(f"{name} must {rule} in variable {column}, not {points[row, column]}")


def _sides(bounds: Any, width: int | None) -> tuple[Floats, Floats]:
    """Return the lower and the upper bound of each variable."""
    if hasattr(bounds, "lb"):  # scipy.optimize.Bounds, which holds one number as an array of one
        return _broadcast(np.squeeze(bounds.lb), np.squeeze(bounds.ub), width or np.size(bounds.lb))
    if isinstance(bounds, tuple | list) and len(bounds) == 2 and 0 in map(np.ndim, bounds):
        return _broadcast(bounds[0], bounds[1], width)
    table = as_floats(bounds, "bounds")
    if table.ndim != 2 or 2 not in table.shape or not table.size:
        raise ValueError(f"bounds must be {FORMS}, not shape {table.shape}")
    is_sides = _reads_as_sides(bounds, table) if table.shape == (2, 2) else len(table) == 2
    lower, upper = table if is_sides else table.T
    return lower, upper


def _broadcast(lower: ArrayLike, upper: ArrayLike, width: int | None) -> tuple[Floats, Floats]:
    low, high = as_floats(lower, "bounds"), as_floats(upper, "bounds")
    shape = low.shape or high.shape or (width or 0,)
    if len(shape) != 1 or not shape[0]:
        raise ValueError(f"bounds must tell the number of variables, unless x0 does: give {FORMS}")
    return np.broadcast_to(low, shape), np.broadcast_to(high, shape)


def _reads_as_sides(bounds: Any, table: Floats) -> bool:
    """Tell `(lower, upper)` from two pairs: by how it is written, unless that leaves nothing to search."""
    is_sequence = isinstance(bounds, tuple | list)
    if isinstance(bounds, list) and isinstance(bounds[0], tuple):
        return False
    is_sides = is_sequence and not isinstance(bounds[0], tuple | type(bounds))
    lower, upper = table if is_sides else table.T
    return is_sides != bool((lower == upper).all())


def _integer_mask(integers: ArrayLike, width: int) -> Mask:
    given = np.asarray(integers)
    if given.dtype == bool and given.shape in ((), (width,)):
        return np.broadcast_to(given, width).copy()
    is_positions = given.ndim == 1 and (not given.size or given.dtype.kind in "iu")
    # A mask of zeros and ones repeats a position, so it cannot pass for a list of them.
    if not is_positions or len(np.unique(given)) < given.size or ((given < 0) | (given >= width)).any():
        raise ValueError(
            f"integers must be True, one bool for each of the {width} variables, or distinct positions "
            f"from 0 to {width - 1}, not {integers!r}"
        )
    return np.isin(np.arange(width), given)


def _refuse(is_bad: Mask, rule: str, lower: Floats, upper: Floats) -> None:
    if is_bad.any():
        index = is_bad.argmax()
        raise ValueError(f"bounds {rule}, not ({lower[index]}, {upper[index]}) for variable {index}")
