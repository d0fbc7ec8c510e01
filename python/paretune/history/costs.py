"""What a study's trials have cost."""

import numpy as np

from paretune.history.columns import COMPLETE, FAILED, PAUSED, RUNNING, STATE_NAMES, STOPPED, TrialColumns
from paretune.history.cursor import Changes, Cursor
from paretune.kernels.arrays import Indices

_NO_TRIALS: Indices = np.empty(0, dtype=np.int64)


class CostTracker:
    """Sums the costs. A call looks only at the trials that are new or unfinished."""

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._cursor = Cursor(history)
        self._started = 0

    def spent(self) -> float:
        """Return the cost so far. A running trial counts up to its last report."""
        return self._total(least_of_running=0.0)

    def committed(self) -> float:
        """Return the cost once the running trials have ended, if each costs at least as much as is usual."""
        return self._total(least_of_running=self.usual_cost())

    def usual_cost(self) -> float:
        """Return the mean cost of the trials that have completed or were stopped; 0 while there is none."""
        self._catch_up()
        totals, counts = self._totals, self._counts
        return (totals.item(COMPLETE) + totals.item(STOPPED)) / max(
            counts.item(COMPLETE) + counts.item(STOPPED), 1
        )

    def _total(self, least_of_running: float) -> float:
        self._catch_up()
        total = self._totals.item(COMPLETE) + self._totals.item(STOPPED) + self._totals.item(FAILED)
        if len(numbers := self._unfinished):
            least = np.where(self._history.states[numbers] == RUNNING, least_of_running, 0.0)
            total += float(np.maximum(self._history.costs(numbers), least).sum())
        return total

    def _catch_up(self) -> None:
        if self._cursor.has_outcomes or self._started != self._history.count:
            with self._cursor as changes:
                self._add(changes)

    def _add(self, changes: Changes) -> None:
        history = self._history
        if changes.is_reset:
            # By state: the costs' sum, and how many of them are known. Only the finished states' are used.
            self._totals = np.zeros(len(STATE_NAMES))
            self._counts = np.zeros(len(STATE_NAMES))
            self._unfinished = _NO_TRIALS
        numbers = changes.with_outcome()
        if history.excused:
            numbers = numbers[~np.isin(numbers, list(history.excused))]
        states = history.states[numbers]
        costs = history.costs(numbers)
        self._totals += np.bincount(states, costs, len(STATE_NAMES))
        self._counts += np.bincount(states, np.sign(costs), len(STATE_NAMES))
        self._started = changes.started.stop
        if history.finished == history.counted:
            self._unfinished = _NO_TRIALS
        else:
            unfinished = np.append(self._unfinished, np.arange(changes.started.start, changes.started.stop))
            states = history.states[unfinished]
            self._unfinished = unfinished[(states == RUNNING) | (states == PAUSED)]
