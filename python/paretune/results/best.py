"""One row to recommend."""

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import NoResultError
from paretune.history import Goal, TrialColumns
from paretune.history.goal import Limits, MetricColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.results.contenders import contenders_of
from paretune.results.front import finite_ends, front_of, within_limits
from paretune.results.scales import is_logarithmic, judged_rows

MAX_EXTREMES = 10


def best_trial(
    history: TrialColumns, goal: Goal, front: Indices, metric: str | None, at_most: Limits, at_least: Limits
) -> int:
    """Like `best_of` under further limits, for a history whose front is known."""
    metrics = history.metrics
    narrowed = goal.tightened(at_most, at_least)
    complete = history.with_result(judged_rows(history.count)) if len(goal.objectives) > 1 else front
    if history.reruns:
        return best_of(narrowed, *contenders_of(history, narrowed), metric, complete=complete)
    # Limits on the bad side of objectives only cut the front. Others can bring dominated trials onto it.
    is_cut = set(at_most or ()) <= set(goal.minimize) and set(at_least or ()) <= set(goal.maximize)
    if is_cut and metric in (None, *goal.objectives) and len(rows := within_limits(narrowed, metrics, front)):
        rows = _least_in(metric, goal, metrics, rows)
        return int(rows[knee(_as_drawn(goal, metrics, rows, complete))])
    return best_of(narrowed, metrics, history.with_result(), metric)


def best_of(
    goal: Goal,
    metrics: MetricColumns,
    rows: Indices,
    metric: str | None,
    noun: str = "trial",
    complete: Indices | None = None,
) -> int:
    """Return the row within the limits that is best in `metric`, or the knee of the front without one.

    `complete` are the rows by which a plot of the front would choose its scales, if not by `rows`.
    """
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
    front = front_of(goal, metrics, _least_in(metric, goal, metrics, eligible))
    return int(front[knee(_as_drawn(goal, metrics, front, rows if complete is None else complete))])


def extremes_of(goal: Goal, metrics: MetricColumns, front: Indices) -> dict[str, int]:
    """Return the best of a front in each of its first objectives, if there is a trade-off."""
    names = goal.objectives[:MAX_EXTREMES] if len(goal.objectives) > 1 and len(front) > 1 else []
    return {name: best_of(goal, metrics, _least_in(name, goal, metrics, front), name) for name in names}


def knee(front: Floats) -> int:
    """Return the position of the point past which a gain in one objective costs more in the others.

    With each objective scaled to [0, 1] over the front, that is the least sum. A straight or concave
    front has no such point but its ends, and gets the one whose worst objective is least.
    """
    halves = np.asfortranarray(front / 2)
    low, high = finite_ends(halves)
    low, span = np.where(low <= high, low, 0), np.where(low < high, high - low, 1)
    # An infinite value counts as one whole span beyond the finite ones.
    scaled = np.clip((halves - low) / span, -1, 2)
    total = scaled.sum(axis=1).round(12)
    worst = scaled.max(axis=1)
    least_sum = _least(total, worst)
    return least_sum if worst[least_sum] < 1 else _least(worst, total)


def _as_drawn(goal: Goal, metrics: MetricColumns, front: Indices, complete: Indices) -> Floats:
    """Return the losses on the scales of the report's axes, so that the knee is the one that users see."""
    losses = goal.losses(metrics, front)
    for index, name in enumerate(goal.objectives if len(front) > 2 else ()):
        if is_logarithmic(metrics[name], complete, values := metrics[name][front]):
            losses[:, index] = goal.signs[index] * np.log(values)
    return losses


def _least(values: Floats, tie_breakers: Floats) -> int:
    return int(np.where(values == values.min(), tie_breakers, np.inf).argmin())


def _least_in(metric: str | None, goal: Goal, metrics: MetricColumns, rows: Indices) -> Indices:
    if metric is None:
        return rows
    losses = goal.signs[goal.objectives.index(metric)] * metrics[metric][rows]
    least: Indices = rows[losses == losses.min()]
    return least


def _nearest_miss(goal: Goal, metrics: MetricColumns, rows: Indices, noun: str) -> str:
    nearest = int(rows[goal.violations(metrics, rows).argmin()])
    values = ", ".join(dict.fromkeys(f"{name} = {metrics[name][nearest]:g}" for name, _, _ in goal.limits))
    limits = " and ".join(map(str, goal.limits))
    return f"no {noun} has {limits}; the nearest is {noun} {nearest}, with {values}"
