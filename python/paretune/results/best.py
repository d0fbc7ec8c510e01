"""One row to recommend."""

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import NoResultError
from paretune.history import Goal
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.results.front import front_of, within_limits


def best_of(
    goal: Goal, metrics: MetricColumns, rows: Indices, metric: str | None, noun: str = "trial"
) -> int:
    """Return the row within the limits that is best in `metric`, or the knee of the front without one."""
    if metric is not None and metric not in goal.objectives:
        raise ValueError(f"{metric!r} is not an objective; {suggestion(metric, goal.objectives)}")
    if not len(rows):
        raise NoResultError(f"no {noun} is complete yet")
    for limit in goal.limits:
        if limit.metric not in metrics:
            raise ValueError(
                f"no {noun} has the metric {limit.metric!r}; {suggestion(limit.metric, metrics)}"
            )
    eligible = within_limits(goal, metrics, rows)
    if not len(eligible):
        raise NoResultError(_nearest_miss(goal, metrics, rows, noun))
    if metric is not None:
        losses = goal.signs[goal.objectives.index(metric)] * metrics[metric][eligible]
        eligible = eligible[losses == losses.min()]
    front = front_of(goal, metrics, eligible)
    return int(front[knee(goal.losses(metrics, front))])


def knee(front: Floats) -> int:
    """Return the position of the point past which a gain in one objective costs more in the others.

    With each objective scaled to [0, 1] over the front, that is the least sum. A straight or concave
    front has no such point but its ends, and gets the one whose worst objective is least.
    """
    is_finite = np.isfinite(front)
    halves = front / 2
    low = halves.min(axis=0, where=is_finite, initial=np.finfo(float).max / 2)
    span = halves.max(axis=0, where=is_finite, initial=np.finfo(float).min / 2) - low
    # An infinite value counts as one whole span beyond the finite ones.
    scaled = np.clip((halves - low) / np.where(span > 0, span, 1), -1, 2)
    total, worst = scaled.sum(axis=1).round(12), scaled.max(axis=1)
    least_sum = int(np.lexsort((worst, total))[0])
    return least_sum if worst[least_sum] < 1 else int(np.lexsort((total, worst))[0])


def _nearest_miss(goal: Goal, metrics: MetricColumns, rows: Indices, noun: str) -> str:
    nearest = int(rows[goal.violations(metrics, rows).argmin()])
    values = ", ".join(dict.fromkeys(f"{name} = {metrics[name][nearest]:g}" for name, _, _ in goal.limits))
    limits = " and ".join(map(str, goal.limits))
    return f"no {noun} has {limits}; the nearest is {noun} {nearest}, with {values}"
