"""What users add to a study themselves: hand-picked starts, and results from elsewhere.

Both recognise what the study already holds, so that a script can be run again as it stands.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune._core.space import Seen
from paretune.history import Goal, History
from paretune.kernels.arrays import Indices, Mask
from paretune.space import Cells, Column
from paretune.space.given import cells_of_params
from paretune.study.imports import ImportedTrials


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

    def add_trials(self, trials: ImportedTrials) -> int:
        """Add a table's rows as finished trials, and return how many were new."""
        history = self._history
        cells, states, metrics, reasons = trials
        if not len(cells):
            return 0
        is_new = self._find_new(cells, metrics)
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
