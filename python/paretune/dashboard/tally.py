"""How many of a study's trials are in each state, kept up at the cost of what is new."""

import numpy as np

from paretune.history import PAUSED, RUNNING, STATE_NAMES, Cursor, TrialColumns
from paretune.kernels.arrays import Indices

NO_ROWS: Indices = np.empty(0, dtype=np.int64)


class Settling:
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


class Tally:
    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._settling = Settling(history)
        self._settled = self._count(NO_ROWS)
        self.counts: dict[str, int] = {}

    def catch_up(self) -> None:
        is_reset, new = self._settling.take()
        self._settled = self._count(new) + (0 if is_reset else self._settled)
        counts = self._settled + self._count(self._settling.unfinished)
        self.counts = dict(zip(STATE_NAMES, counts.tolist(), strict=True))

    def unfinished(self, state: int) -> Indices:
        """Return the running trials, or the paused ones."""
        numbers = self._settling.unfinished
        return numbers.compress(self._history.states[numbers] == state)

    def _count(self, numbers: Indices) -> Indices:
        return np.bincount(self._history.states[numbers], minlength=len(STATE_NAMES))
