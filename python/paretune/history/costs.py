"""What a study's trials have cost."""

import numpy as np

from paretune.history.columns import COMPLETE, PAUSED, RUNNING, STOPPED, TrialColumns
from paretune.history.cursor import Changes, Cursor
from paretune.kernels.arrays import Indices


class CostTracker:
    """Sums the costs, at the price of the trials that are new or running."""

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._cursor = Cursor(history)

    def spent(self) -> float:
        """Return the cost so far. A running trial counts up to its last report."""
        self._catch_up()
        return self._finished_total + float(self._history.costs(self._unfinished).sum())

    def committed(self) -> float:
        """Return the cost once the running trials have ended, if each costs as much as is usual."""
        self._catch_up()
        history, numbers = self._history, self._unfinished
        costs = history.costs(numbers)
        expected = np.where(history.states[numbers] == RUNNING, np.maximum(costs, self.usual_cost()), costs)
        return self._finished_total + float(expected.sum())

    def usual_cost(self) -> float:
        """Return the mean cost of the trials that have completed or were stopped; 0 while there is none."""
        self._catch_up()
        return self._usual_total / max(self._usual_count, 1)

    def _catch_up(self) -> None:
        with self._cursor as changes:
            self._add(changes)

    def _add(self, changes: Changes) -> None:
        history = self._history
        if changes.is_reset:
            self._finished_total = self._usual_total = 0.0
            self._usual_count = 0
            self._unfinished: Indices = np.empty(0, dtype=np.int64)
        if not (changes.started or len(changes.ended) or changes.updated):
            return
        numbers = changes.with_outcome()
        states, costs = history.states[numbers], history.costs(numbers)
        is_finished = (states != RUNNING) & (states != PAUSED)
        if history.excused:
            is_finished &= ~np.isin(numbers, list(history.excused))
        is_usual = ((states == COMPLETE) | (states == STOPPED)) & (costs > 0)
        self._finished_total += float(costs[is_finished].sum())
        self._usual_total += float(costs[is_usual].sum())
        self._usual_count += int(is_usual.sum())
        unfinished = np.concatenate(
            [self._unfinished, np.arange(changes.started.start, changes.started.stop)]
        )
        states = history.states[unfinished]
        self._unfinished = unfinished[(states == RUNNING) | (states == PAUSED)]
