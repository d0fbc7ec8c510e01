"""What users add to a study themselves: hand-picked starts, and results from elsewhere.

Both recognise what the study already holds, so that a script can be run again as it stands.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune._core.space import Seen
from paretune.history import COMPLETE, FAILED, RUNNING, Goal, History
from paretune.history.columns import states_named
from paretune.history.metrics import nan_fault
from paretune.kernels.arrays import Mask
from paretune.space import Cells, Column, Space
from paretune.space.given import cells_of_columns, cells_of_params
from paretune.space.setting import is_blank

# Columns of `Study.table` that describe the trial rather than measure it.
OWN_COLUMNS = ("number", "state", "error", "steps", "started", "duration")


def enqueue(history: History, params: Mapping[str, Any], calls: Counter[bytes] | None) -> None:
    """Queue hand-picked settings. `calls` counts this program's earlier ones where repeats are allowed."""
    row = cells_of_params(history.space, params)
    key = row.tobytes()
    queued = sum(earlier.tobytes() == key for earlier in history.enqueued)
    if calls is not None:
        calls[key] += 1
        is_new = queued < calls[key]
    else:
        cells = history.cells[: history.count]
        is_new = not queued and not (cells[cells[:, 0] == row[0, 0]] == row).all(axis=1).any()
    if is_new:
        history.enqueued.append(row)


def read_results(table: Any, space: Space, goal: Goal) -> dict[str, Column]:
    """Return a file or a table in memory as columns, of which the required metrics are floats."""
    from paretune.tables import read_table

    columns = read_table(
        table, [name for name in goal.required if name not in space.settings], space.settings
    )
    # A metric named like a setting has a column of its own in `Study.table`, or else is that setting.
    for name in space.settings.keys() & columns.keys() & set(goal.required):
        own = f"metric_{name}"
        columns |= read_table({own: columns.get(own, columns[name])}, own)
    return columns


def add_trials(history: History, goal: Goal, columns: Mapping[str, Column]) -> int:
    """Add a table's rows as finished trials, and return how many were new."""
    count = len(next(iter(columns.values()), ()))
    if not count:
        return 0
    cells = cells_of_columns(history.space, columns, count)
    own, others = _split_own_columns(history.space, goal, columns)
    metrics = _metric_columns(history.space, goal, others)
    states, reasons = _states(goal, own, metrics, count)
    is_new = _find_new(history, goal, cells, metrics) & (states != RUNNING)
    numbers = history.start(cells[is_new])
    history.may_stray |= not history.space.contains(cells).all()
    errors = {int(number): reason for number, reason in zip(numbers, reasons[is_new], strict=True) if reason}
    new_metrics = {name: column[is_new] for name, column in metrics.items()}
    history.finish(numbers, states[is_new], new_metrics, errors, np.full(len(numbers), np.nan))
    return len(numbers)


def candidate_cells(space: Space, table: Any) -> Cells:
    """Return the distinct rows of a table of settings to choose among."""
    from paretune.tables import read_table

    columns = read_table(table, settings=space.settings)
    cells = cells_of_columns(space, columns, len(next(iter(columns.values()), ())))
    if not len(cells):
        raise ValueError("candidates has no rows")
    for row in np.flatnonzero(~space.contains(cells))[:1]:
        raise ValueError(f"row {row} of candidates lies outside the space: {space.params(cells, int(row))}")
    return cells[Seen(len(space)).insert_all(cells)]


def _column_name(metric: str, space: Space) -> str:
    """Return a metric's column, which `Study.table` renames if a setting has its name."""
    return f"metric_{metric}" if metric in space.settings else metric


def _split_own_columns(
    space: Space, goal: Goal, columns: Mapping[str, Column]
) -> tuple[dict[str, Column], dict[str, Column]]:
    """Return the columns that `Study.table` adds, with its states as codes, if any, and the others."""
    others = dict(columns)
    sources = {name: f"trial_{name}" if f"trial_{name}" in columns else name for name in OWN_COLUMNS}
    free = columns.keys() - {*space.settings, *goal.required}
    if sources["state"] not in free or (states := states_named(columns[sources["state"]])) is None:
        return {}, others
    own = {name: others.pop(source) for name, source in sources.items() if source in free}
    return own | {"state": states}, others


def _metric_columns(space: Space, goal: Goal, columns: Mapping[str, Column]) -> dict[str, Column]:
    metrics = {name: columns[_column_name(name, space)] for name in goal.required}
    taken = {*space.settings, *(_column_name(name, space) for name in goal.required)}
    for name, column in columns.items():
        if name not in taken:
            metrics[name] = column.astype(np.float64 if column.dtype.kind in "fiub" else object)
    return metrics


def _states(
    goal: Goal, own: Mapping[str, Column], metrics: Mapping[str, Column], count: int
) -> tuple[Column, Column]:
    """Return each row's state and error. A table that a study exported keeps its own."""
    states, reasons = own.get("state", np.full(count, COMPLETE, dtype=np.uint8)), np.full(count, None)
    for name in goal.required:
        is_nan = np.isnan(metrics[name]) & np.isin(states, (COMPLETE, FAILED))
        states[is_nan], reasons[is_nan] = FAILED, nan_fault(name)
    if "error" in own:
        for row in np.flatnonzero(states == FAILED):
            reasons[row] = reasons[row] if is_blank(own["error"][row]) else str(own["error"][row])
    return states, reasons


def _find_new(history: History, goal: Goal, cells: Cells, metrics: Mapping[str, Column]) -> Mask:
    """Tell which rows differ, in a setting or a required metric, from every trial of the study."""

    def keys(cells: Cells, metrics: Mapping[str, Column]) -> Cells:
        values = np.column_stack([metrics[name][: len(cells)] for name in goal.required])
        return np.hstack([cells, np.where(np.isnan(values), np.nan, values).view(np.int64)])

    if not history.metrics.keys() >= set(goal.required):
        return np.ones(len(cells), dtype=bool)
    seen = Seen(len(history.space) + len(goal.required))
    seen.insert_all(keys(history.cells[: history.count], history.metrics))
    return seen.find_new(keys(cells, metrics))
