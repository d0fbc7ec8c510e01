"""When trials are fast enough to be committed in groups."""

from time import time

from paretune.history import TrialColumns

# Trials faster than this are committed in groups, none of which holds more work than this.
GROUP_SECONDS = 0.045
# A group holds at most this share of the call's trials so far. A trial that kills the process every time
# is thus closed in on from run to run, until its start is committed and its attempts are counted.
GROUP_SHARE = 0.25


class GroupSizer:
    """The speed of the trials in one call of `optimize`."""

    def __init__(self, history: TrialColumns, workers: int) -> None:
        self._history = history
        #: The longest that a group may be.
        self.window = GROUP_SECONDS / workers
        self._ended_before = self._judged = history.ended
        self._are_trials_fast = False

    def group_size(self) -> int:
        """Return how many trials a group that opens now may start; 0 if there should be none."""
        history = self._history
        if history.ended > self._judged:
            self._are_trials_fast = time() - history.started[history.order[history.ended - 1]] < self.window
        self._judged = history.ended
        return int(GROUP_SHARE * (history.ended - self._ended_before)) if self._are_trials_fast else 0

    def slow_down(self) -> None:
        """Take note of a trial that has outlasted its group."""
        self._judged = self._history.ended
        self._are_trials_fast = False
