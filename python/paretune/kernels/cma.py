"""CMA-ES with bounds and ranking by Pareto fronts."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from paretune._core import cma as native
from paretune.arguments import flag, whole_number
from paretune.kernels.arrays import Floats, Maximize, as_floats, signs
from paretune.kernels.fitness import fitness_places

__all__ = ["CMA"]

# Far past the kernel's own limits, which have the better message, and within its integers.
MAX_COUNT = 2**62


def default_population(coordinates: int) -> int:
    """Return Hansen's default λ."""
    return 4 + int(3 * math.log(coordinates))


class CMA:
    """Active CMA-ES: one Gaussian that moves and reshapes itself towards the best points it is told.

    `mean` is the start. `sigma` is the first standard deviation and `min_sigma` the least, each one number
    or one per coordinate. `bounds` is `(lower, upper)`, each one number or one per coordinate, or else one
    `(lower, upper)` row per coordinate. Objectives are minimised unless `maximize` says otherwise.

    With `diagonal`, it learns a scale for each coordinate and no correlations (separable CMA-ES). Time and
    memory are then linear in the number of coordinates, and the scales are learned much sooner.

    >>> search = CMA([0, 0, 0], 0.5, bounds=(-1, 2), seed=0)
    >>> while not search.stop_reason:
    ...     x = search.ask()
    ...     search.tell(x, ((x - 1) ** 2).sum(axis=1))
    >>> search.mean.round(6)
    array([1., 1., 1.])
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: ArrayLike,
        *,
        population: int | None = None,
        bounds: ArrayLike | tuple[ArrayLike | None, ArrayLike | None] | None = None,
        seed: int | None = None,
        min_sigma: ArrayLike = 0.0,
        maximize: Maximize = False,
        diagonal: bool = False,
    ) -> None:
        start = np.atleast_1d(as_floats(mean, "mean"))
        if start.ndim != 1 or not start.size:
            raise ValueError(f"mean must have one value per coordinate, not shape {start.shape}")
        if population is None:
            population = default_population(start.size)
        entropy = np.random.SeedSequence(None if seed is None else whole_number(seed, "seed", 0))
        search = native.Search(
            start,
            _per_coordinate(sigma, "sigma", start.size),
            _per_coordinate(min_sigma, "min_sigma", start.size),
            *_box(bounds, start),
            whole_number(population, "population", 2, MAX_COUNT),
            int(entropy.generate_state(1, np.uint64)[0]),
            flag(diagonal, "diagonal"),
        )
        flips = signs(maximize, np.size(maximize)).reshape(np.shape(maximize))
        self._adopt(search, flips, [])

    def _adopt(self, search: native.Search, flips: Floats, waiting: list[Floats]) -> None:
        self._search = search
        self._width = len(search.mean)
        self._population = search.population
        self._flips = flips
        self._is_plain = flips.ndim == 0 and bool(flips > 0)
        # Blocks of rows (point, violation, objectives) that do not yet make a generation.
        self._waiting = waiting
        self._waiting_count = sum(map(len, waiting))

    def ask(self, n: int | None = None) -> Floats:
        """Return `population` new points, or `n`, as rows within the bounds."""
        return self._search.ask(self._population if n is None else whole_number(n, "n", 0, MAX_COUNT))

    def tell(self, x: ArrayLike, objectives: ArrayLike, violations: ArrayLike | None = None) -> None:
        """Learn from the points `x` and their `objectives`: one value each, or a row to rank by fronts.

        Points may come in any order, in any portions and from anywhere. Once `population` or more are
        told, they make one generation. A point with a violation above 0 ranks after all those without,
        by its violation alone. Give a failed point infinite objectives, or an infinite violation.
        """
        is_plain = self._is_plain and violations is None and not self._waiting
        if is_plain and self._search.tell_if_plain(x, objectives):
            return
        points, values = as_floats(x, "x"), as_floats(objectives, "objectives")
        if points.ndim != 2 or points.shape[1] != self._width:
            raise ValueError(f"x must have one row of {self._width} per point, not shape {points.shape}")
        count = len(points)
        if values.ndim not in (1, 2) or len(values) != count:
            raise ValueError(f"objectives must have shape ({count},) or ({count}, m), not {values.shape}")
        if values.ndim == 1:
            values = values[:, None]
        if not self._is_plain:
            values = values * signs(self._flips < 0, values.shape[1])
        misses = None if violations is None else as_floats(violations, "violations")
        if misses is not None and misses.shape != (count,):
            raise ValueError(f"violations must have shape ({count},), not {misses.shape}")
        if count >= self._population and not self._waiting:
            self._search.tell(points, values, misses)
        elif count:
            self._gather(points, values, misses)

    def _gather(self, points: Floats, values: Floats, misses: Floats | None) -> None:
        # Ordering the portion refuses bad results now, while the error can name the caller's own row.
        fitness_places(values, misses)
        if bad := np.flatnonzero(~np.isfinite(points).all(axis=1)).tolist():
            raise ValueError(f"x has NaN or an infinity in row {bad[0]}; drop that row or give it a value")
        block = np.column_stack([points, np.zeros(len(points)) if misses is None else misses, values])
        if self._waiting and block.shape[1] != self._waiting[0].shape[1]:
            expected = self._waiting[0].shape[1] - self._width - 1
            raise ValueError(f"objectives must have {expected} columns as before, not {values.shape[1]}")
        if self._waiting_count + len(block) < self._population:
            self._waiting.append(block)
            self._waiting_count += len(block)
            return
        columns = np.split(np.concatenate([*self._waiting, block]), [self._width, self._width + 1], axis=1)
        points, misses, values = map(np.ascontiguousarray, columns)
        self._search.tell(points, values, misses[:, 0])
        self._waiting, self._waiting_count = [], 0

    @property
    def population(self) -> int:
        """The number of points in a generation."""
        return self._population

    @property
    def diagonal(self) -> bool:
        """Whether only the diagonal of the covariance matrix is learned."""
        return self._search.is_diagonal

    @property
    def generation(self) -> int:
        """The number of generations learned from."""
        return self._search.generation

    @property
    def mean(self) -> Floats:
        """The centre of the distribution: its best guess of the optimum."""
        return self._search.mean

    @property
    def sigma(self) -> float:
        """The largest standard deviation of any coordinate."""
        return float(self._search.spread.max())

    @property
    def spread(self) -> Floats:
        """The standard deviation of each coordinate, before the bounds fold it."""
        return self._search.spread

    @property
    def min_sigma(self) -> Floats:
        """The least standard deviation of each coordinate. A new one holds from the next generation."""
        return self._search.floor

    @min_sigma.setter
    def min_sigma(self, values: ArrayLike) -> None:
        self._search.floor = _per_coordinate(values, "min_sigma", self._width)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the points, before the bounds fold them, for up to 4,096 coordinates."""
        return self._search.covariance

    @property
    def stop_reason(self) -> str | None:
        """None while the search makes progress, and else why a restart would do better.

        The reasons are "converged", "flat", "stalled", "ill-conditioned" and "diverged". Going on is safe.
        """
        return self._search.stop_reason

    def state(self) -> dict[str, Floats]:
        """Return the whole state as plain arrays, for `from_state`."""
        waiting = np.concatenate(self._waiting) if self._waiting else np.empty((0, 0))
        return {**self._search.state(), "signs": self._flips.copy(), "waiting": waiting}

    @classmethod
    def from_state(cls, state: Mapping[str, ArrayLike]) -> Self:
        """Return a search that goes on exactly as the one that gave `state` would."""
        search = cls.__new__(cls)
        search.__setstate__(state)
        return search

    def __getstate__(self) -> dict[str, Floats]:
        return self.state()

    def __setstate__(self, state: Mapping[str, ArrayLike]) -> None:
        arrays = {name: as_floats(values, name) for name, values in state.items()}
        if not {"signs", "waiting"} <= arrays.keys():
            raise ValueError("state must be what CMA.state() returned")
        flips, waiting = arrays.pop("signs").copy(), arrays.pop("waiting").copy()
        search = native.Search.from_state({name: values.ravel() for name, values in arrays.items()})
        self._adopt(search, flips, [waiting] if waiting.size else [])

    def __repr__(self) -> str:
        return (
            f"<{'diagonal ' * self.diagonal}CMA of {self._width} coordinates, population {self._population}, "
            f"generation {self.generation}, sigma {self.sigma:.3g}>"
        )


def _per_coordinate(values: ArrayLike, name: str, width: int) -> Floats:
    array = as_floats(values, name)
    if array.shape not in ((), (width,)):
        raise ValueError(f"{name} must be one number, or one for each of {width} coordinates: {values!r}")
    return np.broadcast_to(array, width)


def _without_none(side: Any, open_end: float) -> ArrayLike:
    array = np.asarray(side)
    return np.where(np.equal(array, np.array(None)), open_end, array) if array.dtype == object else array


def _box(bounds: Any, start: Floats) -> tuple[Floats, Floats]:
    """Return the lower and the upper bounds. None stands for no bound."""
    width = len(start)
    try:
        parts: list[Any] = [None, None] if bounds is None else list(bounds)
    except TypeError:
        parts = []
    readings = [parts] if len(parts) == 2 else []
    if len(parts) == width and all(np.shape(part) == (2,) for part in parts):
        is_list_of_pairs = isinstance(bounds, list) and isinstance(parts[0], tuple)
        readings.insert(0 if is_list_of_pairs else 1, list(zip(*parts, strict=True)))
    if not readings:
        raise ValueError(f"bounds must be (lower, upper), or one such row per coordinate, not {bounds!r}")
    boxes = [
        [
            _per_coordinate(_without_none(side, open_end), "bounds", width)
            for side, open_end in zip(reading, (-np.inf, np.inf), strict=True)
        ]
        for reading in readings
    ]
    # Two coordinates can be read both ways. The box must hold the mean, and should fix no coordinate.
    lower, upper = max(boxes, key=lambda b: (((b[0] <= start) & (start <= b[1])).all(), (b[0] < b[1]).all()))
    return lower, upper
