"""The Pareto front of rows of metrics."""

import numpy as np

from paretune.history import Goal, History
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated


def within_limits(goal: Goal, metrics: MetricColumns, rows: Indices) -> Indices:
    """Return those of `rows` that meet every limit."""
    for limit in goal.limits:
        rows = rows[limit.holds(metrics[limit.metric][rows])] if limit.metric in metrics else rows[:0]
    return rows


def front_of(goal: Goal, metrics: MetricColumns, rows: Indices) -> Indices:
    """Return the non-dominated rows within the limits, the best in the first objective first."""
    rows = within_limits(goal, metrics, rows)
    rows = rows[is_nondominated(goal.losses(metrics, rows))]
    return rows[np.lexsort((rows, goal.losses(metrics, rows)[:, 0]))]


def finite_ends(losses: Floats) -> Floats:
    """Return each column's least and greatest finite value, as two rows; inf and -inf where it has none."""
    columns = np.ascontiguousarray(losses.T)
    is_finite = np.isfinite(columns)
    low = columns.min(axis=1, where=is_finite, initial=np.inf)
    return np.array([low, columns.max(axis=1, where=is_finite, initial=-np.inf)])


class FrontTracker:
    """A history's front, brought up to date from the trials that finished since it was last read."""

    def __init__(self, history: History, goal: Goal) -> None:
        self._history, self._goal = history, goal
        self._numbers: Indices = np.empty(0, dtype=np.int64)
        self._position = 0

    def numbers(self) -> Indices:
        history = self._history
        if self._position < history.finished:
            contenders = np.concatenate([self._numbers, history.completed_since(self._position)])
            self._numbers = front_of(self._goal, history.metrics, contenders)
            self._position = history.finished
        return self._numbers
