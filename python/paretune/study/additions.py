"""What users add to a study themselves: hand-picked starts, and results from elsewhere.

Both recognise what the study already holds, so that a script can be run again as it stands.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune._core.space import Seen
from paretune.history import COMPLETE, RUNNING, Goal, History
from paretune.history.columns import states_named
from paretune.history.metrics import fail_nan_rows
from paretune.kernels.arrays import Indices, Mask
from paretune.space import Cells, Column, Space
from paretune.space.given import cells_of_columns, cells_of_params

# Columns of `Study.table` that describe the trial rather than measure it.
OWN_COLUMNS = ("number", "state", "error", "steps", "started", "duration")


class Additions:
    """Adds what is new to a history. Its indexes catch up when used, so a call costs only what it adds."""

    def __init__(self, history: History, goal: Goal, allow_repeats: bool) -> None:
        self._history, self._goal, self._allow_repeats = history, goal, allow_repeats
        # How often each hand-picked start is in the history's queue, and how often this program gave it.
        self._queued: Counter[bytes] = Counter()
        self._given: Counter[bytes] = Counter()
        self._tried, self._results = Seen(len(history.space)), Seen(len(history.space) + len(goal.required))
        self._queued_to = self._tried_to = self._results_to = 0

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Queue hand-picked settings, unless they were queued or tried before."""
        history = self._history
        row = cells_of_params(history.space, params)
        key = row.tobytes()
        self._queued.update(queued.tobytes() for queued in history.enqueued[self._queued_to :])
        self._queued_to = len(history.enqueued)
        if self._allow_repeats:
            self._given[key] += 1
            is_new = self._queued[key] < self._given[key]
        else:
            self._tried.insert_all(history.cells[self._tried_to : history.count])
            self._tried_to = history.count
            is_new = key not in self._queued and self._tried.find_new(row)[0]
        if is_new:
            history.enqueued.append(row)

    def add_trials(self, columns: Mapping[str, Column]) -> int:
        """Add a table's rows as finished trials, and return how many were new."""
        history, goal = self._history, self._goal
        if not (count := len(next(iter(columns.values()), ()))):
            return 0
        cells = cells_of_columns(history.space, columns, count)
        own, others = _split_own_columns(history.space, goal, columns)
        metrics = _metric_columns(history.space, goal, others)
        states = own.get("state", np.full(count, COMPLETE, dtype=np.uint8))
        reasons = fail_nan_rows(states, metrics, goal, own.get("error"))
        is_new = self._find_new(cells, metrics) & (states != RUNNING)
        row_numbers = history.count + np.cumsum(is_new) - 1
        errors = {row_numbers.item(row): reason for row, reason in reasons.items() if is_new[row]}
        history.may_stray |= not history.space.contains(cells).all()
        numbers = history.start(cells[is_new])
        metrics = {name: column[is_new] for name, column in metrics.items()}
        history.finish(numbers, states[is_new], metrics, errors, np.full(len(numbers), np.nan))
        return len(numbers)

    def _find_new(self, cells: Cells, metrics: Mapping[str, Column]) -> Mask:
        """Tell which rows differ, in a setting or a required metric, from every finished trial."""
        history, required = self._history, self._goal.required

        def keys(cells: Cells, metrics: Mapping[str, Column], rows: Indices | slice) -> Cells:
            values = np.column_stack([metrics[name][rows] for name in required])
            return np.hstack([cells[rows], np.where(np.isnan(values), np.nan, values).view(np.int64)])

        if not history.metrics.keys() >= set(required):
            return np.ones(len(cells), dtype=bool)
        ended = history.order[self._results_to : history.finished]
        self._results.insert_all(keys(history.cells, history.metrics, ended))
        self._results_to += len(ended)
        return self._results.find_new(keys(cells, metrics, slice(None)))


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
