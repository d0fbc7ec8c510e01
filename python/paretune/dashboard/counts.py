"""How many of a study's trials are in each state, kept up at the cost of what is new."""

import numpy as np

from paretune.history import PAUSED, RUNNING, STATE_NAMES, Cursor, TrialColumns
from paretune.kernels.arrays import Indices

NO_ROWS: Indices = np.empty(0, dtype=np.int64)


class FinishedCursor:
    """Hands out each trial once, when it is neither running nor paused. Only an amendment changes it then."""

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._cursor = Cursor(history)
        self.unfinished = NO_ROWS

    def take(self) -> tuple[bool, Indices]:
        """Return whether to forget all earlier trials, and the new ones, in order."""
        with self._cursor as changes:
            known = NO_ROWS if changes.is_reset else self.unfinished
            numbers = np.concatenate([known, np.arange(changes.started.start, changes.started.stop)])
            states = self._history.states[numbers]
            is_open = (states == RUNNING) | (states == PAUSED)
            self.unfinished = numbers[is_open]
            return changes.is_reset, numbers[~is_open]


class StateCounts:
    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._finished = FinishedCursor(history)
        self._finished_counts = self._count(NO_ROWS)
        self.counts: dict[str, int] = {}

    def update(self) -> None:
        is_reset, new = self._finished.take()
        self._finished_counts = self._count(new) + (0 if is_reset else self._finished_counts)
        counts = self._finished_counts + self._count(self._finished.unfinished)
        self.counts = dict(zip(STATE_NAMES, counts.tolist(), strict=True))

    def unfinished(self, state: int) -> Indices:
        """Return the running trials, or the paused ones."""
        numbers = self._finished.unfinished
        return numbers.compress(self._history.states[numbers] == state)

    def _count(self, numbers: Indices) -> Indices:
        return np.bincount(self._history.states[numbers], minlength=len(STATE_NAMES))
