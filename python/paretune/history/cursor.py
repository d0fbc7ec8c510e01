"""A reader's place in a history."""

from typing import NamedTuple

import numpy as np

from paretune.history.columns import COMPLETE, TrialColumns
from paretune.kernels.arrays import Indices


class Changes(NamedTuple):
    """What has happened since a cursor was last read."""

    #: Whether the history was amended. The reader then forgets what it knew, and is told everything anew.
    is_reset: bool
    started: range
    #: Rows of the curves.
    reports: range
    #: The trials that have paused or finished for the first time.
    ended: Indices
    #: The trials that had paused before, and have paused again or finished.
    updated: list[int]

    def with_outcome(self) -> Indices:
        """Return `ended` and then `updated`, each trial once."""
        if not self.updated:
            return self.ended
        return np.array(list(dict.fromkeys([*self.ended.tolist(), *self.updated])), dtype=np.int64)

    def completed(self, history: TrialColumns) -> Indices:
        numbers = self.with_outcome()
        return numbers.compress(history.states[numbers] == COMPLETE)


class Cursor:
    """Lets a reader keep up with a history at the cost of what is new: `with cursor as changes:`.

    The first changes are a reset. So are those after a block that was cut short, as by Ctrl-C.
    """

    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._revision = -1
        self._count = self._reports = self._updated = 0
        #: How far along `order` it is.
        self.ended = 0

    @property
    def is_stale(self) -> bool:
        """Whether the next changes will be a reset."""
        return self._revision != self._history.revision

    @property
    def has_outcomes(self) -> bool:
        """Whether the next changes will be a reset, or bring a trial that has paused or finished."""
        history = self._history
        return (
            self.ended != history.ended
            or self._revision != history.revision
            or self._updated != len(history.updated)
        )

    def skip_if_only_report(self, report: int) -> bool:
        """Move past a row of the curves if it is the only report that is new, and tell whether it was."""
        history = self._history
        if self._reports == report == history.curves.count - 1 and self._revision == history.revision:
            self._reports = report + 1
            return True
        return False

    def seek(self, ended: int) -> None:
        """Go to a position in `order` that a reader has saved."""
        self._revision = self._history.revision
        self.ended = ended

    def __enter__(self) -> Changes:
        history, is_reset = self._history, self.is_stale
        self._revision = -1
        if is_reset:
            self._count = self._reports = self.ended = self._updated = 0
        changes = Changes(
            is_reset,
            range(self._count, history.count),
            range(self._reports, history.curves.count),
            history.order[self.ended : history.ended].copy(),
            history.updated[self._updated :],
        )
        self._count = changes.started.stop
        self._reports = changes.reports.stop
        self.ended += len(changes.ended)
        self._updated += len(changes.updated)
        self._entered_at = history.revision
        return changes

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self._revision = self._entered_at
