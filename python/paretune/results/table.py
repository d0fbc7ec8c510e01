"""Trials as a dict of columns."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from paretune.history import STATE_NAMES, Goal, TrialColumns
from paretune.history.baseline import baseline_number, baseline_params
from paretune.history.bookkeeping import INTERVAL_SUFFIXES, METRIC_PREFIX, OWN_PREFIX
from paretune.history.estimates import estimates_of, mean_metrics
from paretune.kernels.arrays import Indices
from paretune.results.nullable import with_gaps
from paretune.space import Column


def table_of(history: TrialColumns, goal: Goal, numbers: Indices, times: bool = False) -> dict[str, Column]:
    """Return the trials' numbers, states, settings, metrics and errors.

    Users' names win a clash: a metric named like a setting gets "metric_" in front, and one of the
    table's own columns "trial_".
    """
    named = history.space.columns(history.cells.take(numbers, axis=0))
    for name, column in _metric_columns(history, goal, numbers).items():
        named[_unused_name(name, METRIC_PREFIX, named)] = column
    before = {"number": numbers, "state": np.array(STATE_NAMES, dtype=object)[history.states[numbers]]}
    messages = {number: error.partition("\n")[0] for number, error in history.errors.items()}
    # After a leading None, Polars would take the column for objects, which it cannot write.
    after = {"error": _sparse(messages, history, numbers, "")}
    if history.curves:
        steps = {number: history.curves.length_of(number) for number in history.curves}
        after["steps"] = _sparse(steps, history, numbers, 0)
    after |= _marks(history, goal, numbers)
    if times:
        after |= {"started": history.started[numbers], "duration": history.durations[numbers]}
    return {
        **{_unused_name(name, OWN_PREFIX, named): column for name, column in before.items()},
        **{name: with_gaps(column) for name, column in named.items()},
        **{_unused_name(name, OWN_PREFIX, named): column for name, column in after.items()},
    }


def _marks(history: TrialColumns, goal: Goal, numbers: Indices) -> dict[str, Column]:
    """Return which trial is the baseline and which are reruns, and the finalists' intervals."""
    marks: dict[str, Column] = {}
    if baseline_params(history) is not None:
        marks["baseline"] = numbers == baseline_number(history)
    if history.reruns:
        estimates = estimates_of(history)
        marks["rerun_of"] = with_gaps(_sparse(history.reruns, history, numbers))
        counts = {number: len(runs) for number, runs in estimates.runs.items()}
        marks["reruns"] = _sparse(counts, history, numbers, 0)
        intervals = {number: estimates.intervals(number) for number in counts}
        for name, (end, suffix) in product(goal.required, enumerate(INTERVAL_SUFFIXES)):
            ends = {number: own[name][end] for number, own in intervals.items() if name in own}
            marks[name + suffix] = _sparse(ends, history, numbers, np.nan)
    return marks


def _metric_columns(history: TrialColumns, goal: Goal, numbers: Indices) -> dict[str, Column]:
    """Return every metric that any trial has, the objectives first."""
    columns = {name: np.full(len(numbers), np.nan) for name in goal.required}
    means = mean_metrics(history)
    columns |= {name: means[name][numbers] for name in history.metrics.columns}
    others: dict[str, dict[int, object]] = {}
    for number, extras in history.metrics.extras.items():
        for name, value in extras.items():
            others.setdefault(name, {})[number] = value
    for name, values in others.items():
        column = _sparse(values, history, numbers)
        if name not in columns and all(type(value) is float for value in values.values()):
            columns[name] = history.metrics.numbers(name, numbers)
        elif name not in columns:
            columns[name] = column
        elif name not in goal.required and any(value is not None for value in values.values()):
            columns[name] = np.where(np.isnan(columns[name]), column, columns[name])
    return columns


def _sparse(
    values: Mapping[int, object], history: TrialColumns, numbers: Indices, default: object = None
) -> Column:
    """Return some trials' values, and `default` for the others. The column has the type of a number."""
    column = np.full(history.count, default, dtype=None if isinstance(default, int | float) else object)
    column[list(values)] = np.fromiter(values.values(), dtype=column.dtype, count=len(values))
    return column[numbers]


def _unused_name(name: str, prefix: str, taken: Mapping[str, Column]) -> str:
    while name in taken:
        name = prefix + name
    return name
