"""The Pareto front of rows of metrics."""

import numpy as np

from paretune.history import Cursor, Goal, TrialColumns
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated

# From this size on, comparing one row with a front costs less than finding the front anew.
WIDE_FRONT = 500


def within_limits(goal: Goal, metrics: MetricColumns, rows: Indices) -> Indices:
    """Return those of `rows` that meet every limit."""
    for limit in goal.limits:
        rows = rows[limit.holds(metrics[limit.metric][rows])] if limit.metric in metrics else rows[:0]
    return rows


def front_of(goal: Goal, metrics: MetricColumns, rows: Indices) -> Indices:
    """Return the non-dominated rows within the limits, the best in the first objective first."""
    rows = within_limits(goal, metrics, rows)
    losses = goal.losses(metrics, rows)
    is_kept = is_nondominated(losses)
    rows = rows[is_kept]
    first = losses[is_kept, 0]
    order = np.argsort(first)
    # Ties go by row. Sorting integers that hold both keys takes a fraction of the time of `lexsort`.
    ranks = np.cumsum(first[order] != np.roll(first[order], 1))
    span = rows.max(initial=0) + 1
    return np.asarray(np.sort(ranks * span + rows[order]) % span)


def _with_row(goal: Goal, metrics: MetricColumns, front: Indices, row: int) -> Indices:
    """Return what `front_of` does for a front and one more row within the limits, in linear time."""
    columns = np.ascontiguousarray(goal.losses(metrics, np.append(front, row)).T)
    old = columns[:, :-1]
    new = columns[:, -1:]
    is_ahead = (old < new).any(axis=0)
    is_behind = (old > new).any(axis=0)
    if (is_ahead & ~is_behind).any():
        return front
    stays = is_ahead | ~is_behind
    comes_first = (old[0] < new[0]) | ((old[0] == new[0]) & (front < row))
    return np.concatenate([front[stays & comes_first], [row], front[stays & ~comes_first]])


def finite_ends(losses: Floats) -> Floats:
    """Return each column's least and greatest finite value, as two rows; inf and -inf where it has none."""
    columns = np.ascontiguousarray(losses.T)
    is_finite = np.isfinite(columns)
    low = columns.min(axis=1, where=is_finite, initial=np.inf)
    return np.array([low, columns.max(axis=1, where=is_finite, initial=-np.inf)])


class FrontTracker:
    """A history's front, brought up to date from the trials that finished since it was last read."""

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._cursor = Cursor(history)
        self._numbers: Indices = np.empty(0, dtype=np.int64)

    def numbers(self) -> Indices:
        if self._cursor.has_outcomes:
            history, goal = self._history, self._history.goal
            with self._cursor as changes:
                front = self._numbers[: 0 if changes.is_reset else None]
                new = within_limits(goal, history.metrics, history.with_result(changes.with_outcome()))
                if len(new) == 1 and len(front) >= WIDE_FRONT:
                    front = _with_row(goal, history.metrics, front, new.item())
                elif len(new):
                    front = front_of(goal, history.metrics, np.concatenate([front, new]))
                self._numbers = front
        return self._numbers
