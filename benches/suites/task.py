"""A test problem, and the record of a run on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import paretune as pt

BUDGETS = (20_000, 200_000)
#: The evaluation counts at which a run is scored: about 40 a decade, and each budget.
CHECKPOINTS = np.unique([*np.geomspace(10, BUDGETS[-1], 175).astype(int), *BUDGETS])
EQUALITY_TOLERANCE = 1e-4
REFERENCE_MARGIN = 1.1


@dataclass
class Task:
    """A row of values holds the objectives, then the equalities, then the inequalities, which are <= 0."""

    lower: np.ndarray
    upper: np.ndarray
    #: From a matrix of points to rows of values or, if not `is_vectorized`, from a point to its values.
    function: Callable[[np.ndarray], np.ndarray]
    is_vectorized: bool = True
    objectives: int = 1
    equalities: int = 0
    inequalities: int = 0
    #: The first so many variables are integers.
    integers: int = 0
    #: A run with one objective ends when it gets this low.
    target: float = -np.inf
    #: The ends of the true front, where they are known.
    ideal: np.ndarray | float | None = None
    nadir: np.ndarray | float | None = None

    @property
    def width(self) -> int:
        return len(self.lower)

    @property
    def levels(self) -> np.ndarray:
        return np.where(np.arange(self.width) < self.integers, self.upper - self.lower + 1, np.inf)

    def constraints(self, values: np.ndarray) -> np.ndarray:
        """Return columns that are <= 0 where a row is feasible. An equality gives two."""
        inequalities = values[:, self.objectives + self.equalities :]
        if not self.equalities:
            return inequalities
        equalities = values[:, self.objectives : self.objectives + self.equalities]
        return np.hstack([equalities - EQUALITY_TOLERANCE, -equalities - EQUALITY_TOLERANCE, inequalities])


class FinishedError(Exception):
    """Ends a search whose budget is spent or whose target is reached."""


class Run:
    """Evaluates points for a search, and keeps their values."""

    def __init__(self, task: Task, budget: int) -> None:
        self.task = task
        self.budget = budget
        self.count = 0
        self._values = np.empty((budget, task.objectives + task.equalities + task.inequalities))

    def point(self, x: np.ndarray) -> np.ndarray:
        task, row = self.task, self._values[self.count]
        row[:] = task.function(np.asarray(x)[None])[0] if task.is_vectorized else task.function(x)
        self.count += 1
        if self.count == self.budget or (row[0] <= task.target and self._is_solved(row[None])):
            raise FinishedError
        return row

    def batch(self, x: np.ndarray) -> np.ndarray:
        task, x = self.task, x[: self.budget - self.count]
        rows = self._values[self.count : self.count + len(x)]
        values = task.function(x) if task.is_vectorized else [task.function(point) for point in x]
        rows[:] = np.reshape(values, rows.shape)
        self.count += len(x)
        if self.count == self.budget or ((rows[:, 0] <= task.target).any() and self._is_solved(rows)):
            raise FinishedError
        return rows

    def _is_solved(self, rows: np.ndarray) -> bool:
        return bool((self._losses(rows)[:, 0] <= self.task.target).any())

    def _losses(self, rows: np.ndarray) -> np.ndarray:
        losses = rows[:, : self.task.objectives]
        is_feasible = (self.task.constraints(rows) <= 0).all(axis=1) & ~np.isnan(losses).any(axis=1)
        return np.where(is_feasible[:, None], losses, np.inf)

    def losses(self) -> np.ndarray:
        """Return the objectives of every evaluation, infinite where it is not feasible."""
        return self._losses(self._values[: self.count])


def best_losses(task: Task, losses: np.ndarray) -> np.ndarray:
    """Return the least loss at each checkpoint, no lower than the target."""
    least = np.minimum.accumulate(losses[:, 0])
    return np.maximum(least[np.minimum(CHECKPOINTS, len(least)) - 1], task.target)


def hypervolume_gaps(losses: np.ndarray, ideal: np.ndarray, nadir: np.ndarray) -> np.ndarray:
    """Return at each checkpoint the share of the reference box that the evaluations so far leave open."""
    scaled = (losses - ideal) / (nadir - ideal) / REFERENCE_MARGIN
    front, gaps = scaled[:0], []
    for new in np.split(scaled, CHECKPOINTS)[:-1]:
        if len(new) or not gaps:
            front = np.concatenate([front, new[(new < 1).all(axis=1)]])
            front = front[pt.is_nondominated(front)] if len(front) else front
            gap = 1 - pt.hypervolume(front, np.ones(len(ideal))) if len(front) else 1.0
        gaps.append(gap)
    return np.array(gaps)
