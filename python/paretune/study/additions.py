"""What users add to a study themselves: hand-picked starts, and results from elsewhere.

Both recognise what the study already holds, so that a script can be run again as it stands.
"""

from collections import Counter
from collections.abc import Mapping
from time import time
from typing import Any

import numpy as np

from paretune.history import DISCARDED, FAILED, Cursor, History
from paretune.history.events import Amended, Enqueued, Finished, Started
from paretune.history.metric_table import MetricRows
from paretune.kernels.space import Seen
from paretune.space import Cells, Column
from paretune.space.given import cells_of_params
from paretune.study.endings import amend
from paretune.study.imports import ImportedTrials


class EnqueuedTrials:
    """Queues hand-picked starts. Its indexes catch up when used, so a call costs only what it adds."""

    def __init__(self, history: History, allow_repeats: bool) -> None:
        self._history = history
        self._allow_repeats = allow_repeats
        self._cursor = Cursor(history)
        # How often this program has given each start.
        self._given: Counter[bytes] = Counter()

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Queue settings, unless they were queued or tried before. If they failed, that trial is retried."""
        history = self._history
        row = cells_of_params(history.space, params)
        key = row.tobytes()
        self._catch_up()
        self._given[key] += 1
        if self._allow_repeats:
            is_new = self._queued[key] - self._discarded[key] < self._given[key]
        else:
            is_new = self._queued[key] <= self._discarded[key] and self._tried.find_new(row)[0]
        if is_new:
            history.apply(Enqueued(len(history.enqueued), row))
        elif key in self._queued and (number := self._raised.pop(key, None)) is not None:
            amend(history, Amended(np.array([number]), "retry"))

    def _catch_up(self) -> None:
        history = self._history
        with self._cursor as changes:
            if changes.is_reset:
                self._tried = Seen(len(history.space))
                self._queued: Counter[bytes] = Counter()
                self._queue_length = 0
                self._discarded = Counter(
                    row.tobytes() for row in history.cells[history.numbers_in(DISCARDED)]
                )
                self._raised: dict[bytes, int] = {}
            started = np.arange(changes.started.start, changes.started.stop)
            self._tried.insert_all(history.cells[started[history.states[started] != DISCARDED]])
            self._queued.update(row.tobytes() for row in history.enqueued[self._queue_length :])
            self._queue_length = len(history.enqueued)
            numbers = changes.with_outcome()
            for number in numbers[history.states[numbers] == FAILED].tolist():
                # NaN is a result of the settings, and would come again. An error may have been mended.
                if number in history.excused or not self._gave_nan(number):
                    self._raised[history.cells[number].tobytes()] = number

    def _gave_nan(self, number: int) -> bool:
        metrics = self._history.metrics.row(number)
        return any(
            type(value := metrics.get(name)) is float and value != value
            for name in self._history.goal.required
        )


class Imports:
    """Adds tables' rows as finished trials."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._cursor = Cursor(history)

    def add(self, trials: ImportedTrials) -> int:
        """Add the rows that differ, in a setting or a required metric, from every trial; return how many."""
        history = self._history
        self._catch_up()
        keys = self._keys(trials.cells, trials.metrics)
        is_new = self._results.find_new(keys) if history.count else np.ones(len(keys), dtype=bool)
        first = history.count
        cells = trials.cells[is_new]
        if count := len(cells):
            positions = np.cumsum(is_new) - 1
            errors = {positions.item(row): error for row, error in trials.errors.items() if is_new[row]}
            metrics = MetricRows.of_columns({name: column[is_new] for name, column in trials.metrics.items()})
            may_be_outside = not history.space.contains(cells).all()
            history.apply(Started(first, cells, np.full(count, time()), history.dequeued, may_be_outside))
            numbers = np.arange(first, first + count)
            seconds = np.full(count, np.nan)
            history.apply(Finished(numbers, trials.states[is_new], seconds, metrics, errors))
        return count

    def _catch_up(self) -> None:
        history = self._history
        with self._cursor as changes:
            numbers = changes.with_outcome()
            if changes.is_reset:
                self._results = Seen(len(history.space) + len(history.goal.required))
                # A row that was discarded must not come back when the script runs again.
                numbers = np.append(numbers, history.numbers_in(DISCARDED))
            metrics = {name: history.metrics.numbers(name, numbers) for name in history.goal.required}
            self._results.insert_all(self._keys(history.cells[numbers], metrics))

    def _keys(self, cells: Cells, metrics: Mapping[str, Column]) -> Cells:
        values = np.column_stack([metrics[name] for name in self._history.goal.required])
        return np.hstack([cells, np.where(np.isnan(values), np.nan, values).view(np.int64)])
