"""What a search on arrays returns, and the keeping of its best points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paretune.kernels.archive import Archive
from paretune.kernels.arrays import Floats
from paretune.kernels.fitness import fitness_order

# Generations wait until they hold this many values, because a NumPy call costs more than a small one's work.
BUFFER_VALUES = 1 << 16


@dataclass(frozen=True, eq=False)
class MinimizeResult:
    """The best that `minimize` has found."""

    #: With one objective, the best feasible point, or None if there is none. With several, the points of the
    #: feasible Pareto front, one a row, in ascending order of the first loss.
    x: Any
    #: The losses of `x`: a float or None, or else one row per point.
    f: Any
    #: Whether any point was feasible and had finite losses.
    success: bool
    #: What was found, or why nothing was.
    message: str
    #: How many rows were evaluated.
    evaluations: int
    #: Where no point was feasible, the one with the least sum of violations.
    least_infeasible: Floats | None = None


class Incumbents:
    """The best feasible point so far, or the front. Its memory does not grow with the evaluations."""

    def __init__(self, front_size: int) -> None:
        self.evaluations = 0
        self._front_size = front_size
        self._archive = Archive()
        self._waiting: list[tuple[Floats, Floats, Floats | None]] = []
        self._waiting_values = 0
        self._no_front: tuple[Floats, Floats] | None = None
        self._least_violation = np.inf
        self._least_infeasible: Floats | None = None

    def add(self, points: Floats, losses: Floats, constraints: Floats | None) -> None:
        """Note a generation, in which a failed point has a loss of NaN. The arrays are kept."""
        self._waiting.append((points, losses, constraints))
        self._waiting_values += points.size + losses.size + (0 if constraints is None else constraints.size)
        self.evaluations += len(points)
        if self._waiting_values >= BUFFER_VALUES:
            self._take_in_waiting()

    def result(self, *, is_final: bool) -> MinimizeResult:
        """Return the best so far. Until the search is over, a front may have up to twice its size."""
        self._take_in_waiting()
        if is_final:
            self._thin()
        x, f = self._archive.payload, self._archive.points
        if x is None:
            return self._failure()
        if f.shape[1] == 1:
            return MinimizeResult(x[0], f.item(), True, "found a feasible point", self.evaluations)
        order = f[:, 0].argsort()
        message = f"found a front of {len(f):,} feasible point{'s' * (len(f) > 1)}"
        return MinimizeResult(x.take(order, axis=0), f.take(order, axis=0), True, message, self.evaluations)

    def _failure(self) -> MinimizeResult:
        x, f = self._no_front or (None, None)
        if self._least_infeasible is None:
            message = "no point was feasible: each had a loss or a constraint that was NaN or infinite"
            return MinimizeResult(x, f, False, message, self.evaluations)
        message = (
            f"no point was feasible; least_infeasible misses the constraints by {self._least_violation:.3g}"
        )
        return MinimizeResult(x, f, False, message, self.evaluations, self._least_infeasible.copy())

    def _take_in_waiting(self) -> None:
        if not self._waiting:
            return
        points, losses, constraints = map(_joined, zip(*self._waiting, strict=True))
        if losses.shape[1] > 1:
            self._no_front = points[:0].copy(), losses[:0].copy()
        # NaN survives the maximum, and fails every comparison.
        is_finite = ~np.isnan(_row_maxima(losses))
        is_feasible = is_finite if constraints is None else is_finite & (_row_maxima(constraints) <= 0)
        if is_feasible.all():
            self._archive.add(losses, points)
        elif is_feasible.any():
            self._archive.add(losses[is_feasible], points[is_feasible])
        elif is_finite.any() and not len(self._archive):
            self._note_infeasible(points[is_finite], constraints[is_finite])
        self._waiting = []
        self._waiting_values = 0
        if len(self._archive) > 2 * self._front_size:
            self._thin()

    def _note_infeasible(self, points: Floats, constraints: Floats) -> None:
        with np.errstate(over="ignore"):
            violations = np.fmin(np.maximum(constraints, 0).sum(axis=1), np.inf)
        row = violations.argmin()
        if violations[row] < self._least_violation:
            self._least_violation = violations[row]
            self._least_infeasible = points[row].copy()

    def _thin(self) -> None:
        """Keep the best point of each objective, and then those that the methods' own selection would."""
        points, losses = self._archive.payload, self._archive.points
        if points is None or len(losses) <= self._front_size:
            return
        order = np.concatenate([losses.argmin(axis=0), fitness_order(losses, count=self._front_size)])
        kept = order[np.sort(np.unique(order, return_index=True)[1])][: self._front_size]
        archive = Archive()
        archive.add(losses[kept], points[kept])
        self._archive = archive


def _joined(parts: tuple[Any, ...]) -> Any:
    return parts[0] if len(parts) == 1 or parts[0] is None else np.concatenate(parts)


def _row_maxima(matrix: Floats) -> Floats:
    # NumPy reduces short rows one at a time, and whole columns many times faster.
    return np.asarray(matrix.T.copy().max(axis=0))
