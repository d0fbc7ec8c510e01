"""Which trials compete once some have been rerun, and by what numbers."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from paretune.history import Goal, TrialColumns
from paretune.history.estimates import Estimates, estimates_of, mean_metrics
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Indices
from paretune.results.front import front_of, within_limits

# A finalist's mean must lie so many standard errors within a limit, unless no trial's does.
LIMIT_MARGIN = 1.5
# Noise in proportion to a value takes at most this share off it, so that values keep their order.
MAX_RELATIVE_LUCK = 0.99


class Contenders(NamedTuple):
    metrics: MetricColumns
    rows: Indices


# The latest answer and its goal. Estimates are made anew whenever the history changes.
_cache: WeakKeyDictionary[Estimates, tuple[object, Contenders]] = WeakKeyDictionary()


def original_trials(history: TrialColumns) -> Indices:
    """Return the trials with a result, without the reruns and those whose reruns mostly failed."""
    rows = history.with_result()
    if not history.reruns:
        return rows
    return _without(rows, [*history.reruns, *estimates_of(history).unreliable])


def safely_within(history: TrialColumns, goal: Goal, finalists: Indices) -> Indices:
    """Return the finalists whose means meet the limits by a margin."""
    estimates = estimates_of(history)
    counts = np.array([len(estimates.runs[number]) for number in finalists.tolist()])
    is_safe = np.ones(len(finalists), dtype=bool)
    for limit in (limit for limit in goal.limits if limit.metric in estimates.noise):
        means = estimates.metrics[limit.metric][finalists]
        errors = estimates.noise[limit.metric].std(means) / np.sqrt(counts)
        is_safe &= limit.holds(means + limit.sign * LIMIT_MARGIN * errors)
    return finalists.compress(is_safe)


def contenders_of(history: TrialColumns, goal: Goal) -> Contenders:
    """Finalists count by their means, and any other trial as if it had had the most luck of all.

    One that ran once thus wins, or meets a limit, only by more than noise explains.
    """
    estimates = estimates_of(history)
    key = goal.minimize, goal.maximize, goal.limits
    if _cache.get(estimates, (None,))[0] != key:
        _cache[estimates] = key, _find_contenders(history, goal)
    return _cache[estimates][1]


def front_after_reruns(history: TrialColumns) -> Indices:
    """Return the front of a study that has reruns."""
    return front_of(history.goal, mean_metrics(history), contenders_of(history, history.goal).rows)


def _find_contenders(history: TrialColumns, goal: Goal) -> Contenders:
    means = mean_metrics(history)
    originals = original_trials(history)
    rows = within_limits(goal, means, originals)
    finalists = rows[np.isin(rows, list(estimates_of(history).runs))]
    metrics = _without_luck(history, goal, len(originals))
    unsafe = np.setdiff1d(finalists, safely_within(history, goal, finalists))
    front = front_of(goal, metrics, _without(rows, unsafe))
    if not len(front) and not len(front := front_of(goal, metrics, rows)):
        return Contenders(means, originals)
    # No row may dominate another as shown, so a single run that only seems to beat a finalist is left out.
    shown = goal.losses(means, front)
    is_finalist = np.isin(front, finalists)
    seems_better = np.zeros(len(front), dtype=bool)
    for losses in shown[is_finalist]:
        seems_better |= (shown <= losses).all(axis=1)
    return Contenders(metrics, front[is_finalist | ~seems_better])


def _without_luck(history: TrialColumns, goal: Goal, trials: int) -> MetricColumns:
    """Return the finalists' means, and the other trials' metrics made worse by all that luck may explain."""
    estimates = estimates_of(history)
    finalists = list(estimates.runs)
    metrics = dict(mean_metrics(history))
    # The largest of n normal draws rarely passes this.
    luck = np.sqrt(2 * np.log(trials + 1))
    for name in estimates.noise.keys() & goal.required:
        noise = estimates.noise[name]
        means = metrics[name]
        sign = goal.sign_of(name)
        is_capped = noise.is_relative and sign < 0
        deviations = min(luck, MAX_RELATIVE_LUCK / noise.size) if is_capped else luck
        metrics[name] = means + sign * deviations * noise.std(means)
        metrics[name][finalists] = means[finalists]
    return metrics


def _without(rows: Indices, numbers: Indices | list[int]) -> Indices:
    return rows.compress(np.isin(rows, numbers, invert=True)) if len(numbers) else rows
