"""Which trials compete once some have been rerun, and by what numbers."""

from typing import NamedTuple

import numpy as np

from paretune.history import Goal, TrialColumns
from paretune.history.estimates import estimates_of, mean_metrics
from paretune.history.goal import MetricColumns
from paretune.kernels.arrays import Indices
from paretune.results.front import front_of, within_limits

# A finalist's mean must lie so many standard errors within a limit, unless no trial's does.
LIMIT_MARGIN = 1.5


class Contenders(NamedTuple):
    metrics: MetricColumns
    rows: Indices


def original_trials(history: TrialColumns) -> Indices:
    """Return the trials with a result, without the reruns and those whose reruns mostly failed."""
    rows = history.with_result()
    if not history.reruns:
        return rows
    return rows[~np.isin(rows, [*history.reruns, *estimates_of(history).unreliable])]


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
    estimates, means, rows = estimates_of(history), mean_metrics(history), original_trials(history)
    is_single = ~np.isin(rows, list(estimates.runs))
    singles, finalists = rows[is_single], within_limits(goal, means, rows[~is_single])
    # The largest of n normal draws rarely passes this.
    luck = np.sqrt(2 * np.log(len(rows) + 1))
    metrics = dict(means)
    for name in estimates.noise.keys() & goal.required:
        metrics[name] = column = means[name].copy()
        column[singles] += goal.sign_of(name) * luck * estimates.noise[name].std(column[singles])
    rows = within_limits(goal, means, rows)
    safe = np.setdiff1d(rows, np.setdiff1d(finalists, safely_within(history, goal, finalists)))
    if not len(front := front_of(goal, metrics, safe)) and not len(front := front_of(goal, metrics, rows)):
        return Contenders(means, original_trials(history))
    # A front must look like one, so a single run leaves it if it only seems to dominate a finalist.
    own, theirs = goal.losses(means, front), goal.losses(means, np.intersect1d(front, finalists))
    seems_better = np.zeros(len(front), dtype=bool)
    for losses in theirs:
        seems_better |= (own <= losses).all(axis=1)
    return Contenders(metrics, front[~seems_better | np.isin(front, finalists)])


def front_after_reruns(history: TrialColumns) -> Indices:
    return front_of(history.goal, mean_metrics(history), contenders_of(history, history.goal).rows)
