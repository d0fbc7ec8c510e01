"""What objectives return, as plain floats and columns."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.errors import MetricError
from paretune.history.columns import COMPLETE, FAILED
from paretune.history.goal import Goal
from paretune.space import Column
from paretune.space.setting import is_blank


def is_plain(result: Any, required: tuple[str, ...]) -> bool:
    """Tell whether a result needs no reading: a dict of just the required metrics, as floats and none NaN."""
    if type(result) is not dict or len(result) != len(required):
        return False
    for name in required:  # noqa: SIM110 (a generator takes twice as long)
        if type(value := result.get(name)) is not float or value != value:
            return False
    return True


def read_metrics(result: Any, goal: Goal) -> dict[str, Any]:
    """Return one trial's result as a new dict, in which every single number is a float."""
    metrics = dict(result if type(result) is dict else _named(result, goal))
    for name, value in metrics.items():
        if type(value) is not float:
            metrics[name] = _as_number(value)
        if type(name) is not str:
            return read_metrics({str(name): value for name, value in metrics.items()}, goal)
    return metrics


def read_columns(result: Any, goal: Goal, count: int, defaults: Mapping[str, Column]) -> dict[str, Column]:
    """Return a batch's result as columns: float64 for numbers, and objects for anything else."""
    if isinstance(result, list) and len(goal.objectives) == 1:
        result = np.asarray(result)
    if hasattr(result, "columns"):
        result = {name: result[name] for name in result.columns}
    elif isinstance(result, np.ndarray) and result.ndim == 2 and result.shape[1] > 1:
        result = tuple(result.T)
    columns = dict(defaults)
    for name, values in _named(result, goal).items():
        column = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
        if column.shape not in ((count,), (count, 1)):
            raise MetricError(f"metric {name!r} has shape {column.shape}; the batch needs ({count},)")
        columns[str(name)] = column.reshape(count).astype(
            np.float64 if column.dtype.kind in "fiub" else object
        )
    for name in goal.required:
        if name not in columns or columns[name].dtype != np.float64:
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
    raise MetricError(f"the objective must return a dict with {list(goal.required)}, not {result!r:.200}")


def _fields(result: Any, wanted: list[str]) -> dict[str, Any] | None:
    """Return a named tuple, a dataclass or a pandas row as a dict, if it names any wanted metric."""
    if is_dataclass(result):
        result = {field.name: getattr(result, field.name) for field in fields(result)}
    elif hasattr(result, "_asdict"):
        result = result._asdict()
    return dict(result) if hasattr(result, "keys") and any(name in result for name in wanted) else None


def _as_number(value: Any) -> Any:
    """Return a number, 0-d array or one-element tensor as a float, and anything else as it is."""
    try:
        number = value.item() if hasattr(value, "item") else value
        return float(number) if hasattr(number, "__float__") else number
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return value


def _unusable(name: str, metrics: Mapping[str, Any]) -> MetricError:
    if name in metrics:
        return MetricError(f"the metric {name!r} must be a number, not {metrics[name]!r:.200}")
    return MetricError(f"the result lacks the metric {name!r}; {suggestion(name, metrics)}")
