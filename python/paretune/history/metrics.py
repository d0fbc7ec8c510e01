"""What objectives return, as plain floats and columns."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import MetricError
from paretune.history.columns import COMPLETE, FAILED
from paretune.history.goal import Goal
from paretune.history.vector_limits import entry_columns
from paretune.space import Column
from paretune.values import (
    PLAIN_TYPES,
    as_array,
    as_column,
    as_number,
    as_numbers,
    is_blank,
    safe_repr,
    safe_str,
)


def read_metrics(result: Any, goal: Goal) -> dict[str, Any]:
    """Return one trial's result as a new dict, in which every single number is a float."""
    metrics = dict(result if type(result) is dict else _named(result, goal))
    for name, value in metrics.items():
        if type(value) is not float:
            number = as_number(value)
            if number is None and (entries := entry_columns(name, value, goal)):
                return read_metrics(metrics | {key: entry.item() for key, entry in entries.items()}, goal)
            metrics[name] = _as_extra(value) if number is None else number
        if type(name) is not str:
            return read_metrics({safe_str(name): value for name, value in metrics.items()}, goal)
    return metrics


def read_step(step: Any) -> float:
    """Return a report's step as a finite float."""
    number = step if type(step) is float else None if isinstance(step, bool) else as_number(step)
    if number is None or not math.isfinite(number):
        raise MetricError(f"a step must be a finite number, not {safe_repr(step):.80}")
    return number


def missing_step_error(metric: str, report: Iterable[str]) -> MetricError:
    return MetricError(
        f"the report lacks the metric {metric!r}, which holds the step; {suggestion(metric, report)}"
    )


def read_columns(result: Any, goal: Goal, count: int, defaults: Mapping[str, Column]) -> dict[str, Column]:
    """Return a batch's result as columns: float64 for numbers, and objects for anything else."""
    if hasattr(result, "columns"):
        result = {name: result[name] for name in result.columns}
    elif (isinstance(result, list) and len(goal.objectives) == 1) or getattr(result, "ndim", 0) == 2:
        result = as_array(result)
        if result.ndim == 2 and result.shape[1] > 1:
            result = tuple(result.T)
    columns = dict(defaults)
    for key, values in _named(result, goal).items():
        name = safe_str(key)
        if entries := entry_columns(name, values, goal, count):
            columns |= entries
        elif name in goal.required:
            columns[name] = _required_column(name, values, count)
        elif (column := _extra_column(values, count)) is not None:
            columns[name] = column
        else:
            warnings.warn(f"the metric {name!r} is left out: it has no value for each trial", stacklevel=2)
    for name in goal.required:
        if name not in columns:
            raise _unusable(name, columns)
    return columns


def find_fault(metrics: dict[str, Any], required: Iterable[str]) -> str | None:
    """Return why a result counts as a failure, if it does. Raises if it lacks a metric altogether."""
    fault = None
    for name in required:
        value = metrics.get(name)
        if type(value) is not float:
            raise _unusable(name, metrics)
        if value != value:
            fault = _nan_fault(name)
    return fault


def fail_nan_rows(
    states: Column, metrics: Mapping[str, Column], goal: Goal, messages: Column | None = None
) -> dict[int, str]:
    """Mark the complete rows with NaN in a required metric as failed, and return the failed rows' errors.

    `messages` is a table's own column of errors, whose entries come first.
    """
    errors: dict[int, str] = {}
    for name in goal.required:
        if len(rows := np.flatnonzero(np.isnan(metrics[name]))):
            rows = rows[np.isin(states[rows], (COMPLETE, FAILED))]
            states[rows] = FAILED
            errors |= dict.fromkeys(rows.tolist(), _nan_fault(name))
    if messages is not None:
        failed = np.flatnonzero(states == FAILED).tolist()
        errors |= {row: str(messages[row]) for row in failed if not is_blank(messages[row])}
    return errors


def _nan_fault(name: str) -> str:
    return f"the metric {name!r} is NaN"


def _named(result: Any, goal: Goal) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    measured = goal.objectives if len(goal.objectives) == 1 else goal.measured
    if not isinstance(result, float) and (record := _fields(result, measured)) is not None:
        return record
    if len(measured) == 1 and result is not None and not isinstance(result, tuple | list):
        return {measured[0]: result}
    # With both directions in use, the order of a tuple would be a guess.
    is_ordered = isinstance(result, tuple | list) and not (goal.minimize and goal.maximize)
    if is_ordered and len(result) == len(goal.objectives):
        return dict(zip(goal.objectives, result, strict=True))
    raise MetricError(
        f"the objective must return a dict with {list(goal.required)}, not {safe_repr(result):.200}"
    )


def _fields(result: Any, wanted: list[str]) -> dict[str, Any] | None:
    """Return a named tuple, a dataclass or a pandas row as a dict, if it names any wanted metric."""
    if is_dataclass(result):
        result = {field.name: getattr(result, field.name) for field in fields(result)}
    elif hasattr(result, "_asdict"):
        result = result._asdict()
    return dict(result) if hasattr(result, "keys") and any(name in result for name in wanted) else None


def _required_column(name: str, values: Any, count: int) -> Column:
    try:
        column = as_array(values)
    except (TypeError, ValueError):
        raise _unusable(name, {name: values}) from None
    if column.shape not in ((count,), (count, 1)):
        raise MetricError(f"metric {name!r} has shape {column.shape}; the batch needs ({count},)")
    if (numbers := as_numbers(column.reshape(count))) is None:
        raise _unusable(name, {name: values})
    return numbers


def _extra_column(values: Any, count: int) -> Column | None:
    """Return an entry per trial, or None if there is no such reading. A single value holds for all."""
    try:
        column = as_column(values)
    except Exception:
        return None
    if not column.ndim:
        column = np.broadcast_to(column, count)
    if len(column) != count:
        return None
    if column.size == count and (numbers := as_numbers(column.reshape(count))) is not None:
        return numbers
    entries = column.reshape(count) if column.size == count else column
    return np.fromiter(map(_as_extra, entries.tolist()), object, count)


def _as_extra(value: Any) -> Any:
    """Return a metric that is no number in a form that can be shown and stored."""
    if type(value) in PLAIN_TYPES or type(value) in (list, tuple, dict, np.ndarray):
        return value
    if isinstance(value, type):
        return safe_repr(value)
    try:
        if isinstance(value, np.generic):
            return value.item()
        # A pandas series keeps its labels.
        if getattr(value, "ndim", None) == 1 and hasattr(value, "to_dict"):
            return dict(zip(value.index, as_column(value).tolist(), strict=True))
        repr(value)
    except Exception:
        return safe_repr(value)
    return value


def _unusable(name: str, metrics: Mapping[str, Any]) -> MetricError:
    if name in metrics:
        return MetricError(f"the metric {name!r} must be a number, not {safe_repr(metrics[name]):.200}")
    return MetricError(f"the result lacks the metric {name!r}; {suggestion(name, metrics)}")
