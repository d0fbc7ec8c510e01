"""When a stored study commits: at once or in groups, while an objective runs, at a fork and at exit."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep, time
from weakref import WeakSet

import numpy as np

from paretune.storage.orphans import Orphans
from paretune.storage.owners import BEATS_PER_LEASE, new_owner
from paretune.storage.replica import Replica

# Trials faster than this are committed in groups, none of which holds more work than this.
GROUP_SECONDS = 0.045
# A group holds at most this share of the call's trials so far. A trial that kills the process every time
# is thus closed in on from run to run, until its start is committed and its attempts are counted.
GROUP_SHARE = 0.25
# A group keeps the lock, so none is formed this soon after another process wrote, and each ends in a pause.
SHARED_SECONDS = 2.0
PAUSE_SECONDS = 0.001

_journals: "WeakSet[Journal]" = WeakSet()


class Journal:
    """The guard of a stored study: `with journal:` locks the store and catches up, and leaving commits."""

    def __init__(self, replica: Replica) -> None:
        self._replica, self._history = replica, replica.history
        self._briefly = replica.log.database.briefly
        self._lock = threading.RLock()
        self._depth = 0
        #: Whether a commit has ever failed, after which a caller may well tell a result again.
        self.has_failed = False
        self.orphans = Orphans(replica)
        self._clerk: threading.Thread | None = None
        self._wake_clerk = threading.Event()
        # Within `optimize`: the longest that a group may be, and how many trials had finished before.
        self._window, self._finished_before = 0.0, 0
        self._are_trials_fast, self._judged = False, 0
        # The open group: when it is due, and at how many starts and ends in all it is full.
        self._due, self._full = 0.0, 0.0
        self._committed_at = 0.0
        _journals.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()
        try:
            if not self._replica.is_locked:
                self._replica.catch_up(lock=True)
        except BaseException:
            self._lock.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        try:
            self._depth -= 1
            events = self._history.count + self._history.finished
            if not self._depth and not (events < self._full and time() < self._due):
                self._commit_or_group()
        finally:
            self._lock.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Catch up, without keeping other processes from writing."""
        with self._lock:
            if not self._replica.is_locked:
                self._replica.catch_up(lock=False)
            yield

    @contextmanager
    def optimizing(self, workers: int) -> Iterator[None]:
        """Let fast trials be committed in groups, and take over trials whose process left them running."""
        with self._lock:
            self._window = GROUP_SECONDS / workers
            self.orphans.expect(workers)
            self._finished_before = self._judged = self._history.finished
        try:
            yield
        finally:
            with self._lock:
                self._window, self._are_trials_fast = 0.0, False
                self.orphans.expect(0)
                if self._replica.is_locked:
                    self._commit()

    def _commit_or_group(self) -> None:
        history = self._history
        if self._window and history.finished > self._judged:
            self._judged = history.finished
            self._are_trials_fast = (
                time() - history.started[history.order[history.finished - 1]] < self._window
            )
        if self._window and not self._due and monotonic() > self._replica.shared_at + SHARED_SECONDS:
            due, full = self._next_group()
            if history.count + history.finished < full and time() < due:
                self._due, self._full = due, full
                self._call_clerk()
                self._wake_clerk.set()
                return
        was_long = self._due and time() >= self._due
        self._commit()
        if was_long:
            sleep(PAUSE_SECONDS)

    def _next_group(self) -> tuple[float, float]:
        """Return when a group that began with the unsaved changes would be due, and when full."""
        history, saved = self._history, self._replica.position
        events = saved.started + saved.finished
        if not self._are_trials_fast:
            # Slow trials group only the reports that follow a commit closely.
            is_reporting = len(history.reports) > saved.reports and len(history.handovers) == saved.handovers
            return self._committed_at + self._window, events + is_reporting
        is_any_unsaved = history.finished > saved.finished
        began = history.started.item(history.order[saved.finished]) if is_any_unsaved else time()
        return began + self._window, events + 2 * GROUP_SHARE * (history.finished - self._finished_before)

    def _commit(self) -> None:
        history, replica = self._history, self._replica
        start, self._due = replica.position, 0.0
        try:
            replica.commit()
        except BaseException:
            # The caller never gets the trials that it has just started, so they wait for the next one.
            restarted = [
                numbers for kind, numbers in history.handovers[start.handovers :] if kind == "restart"
            ]
            self.has_failed = True
            history.hand_over(
                "release", np.concatenate([np.arange(start.started, history.count), *restarted])
            )
            raise
        self._committed_at = time()
        if history.count > history.finished:
            self._call_clerk()

    def _call_clerk(self) -> None:
        if self._clerk is None and self._replica.search is not None:
            self._clerk = threading.Thread(target=self._attend, name="paretune-journal", daemon=True)
            self._clerk.start()

    def _attend(self) -> None:
        """While the objective runs, commit a group that falls due, and show that this process lives."""
        replica = self._replica
        interval = replica.owners.lease / BEATS_PER_LEASE
        next_beat = monotonic() + interval
        while True:
            due = self._due
            self._wake_clerk.wait(
                min(next_beat - monotonic(), due - time() + PAUSE_SECONDS if due else interval)
            )
            self._wake_clerk.clear()
            if monotonic() < next_beat and not 0 < self._due <= time():
                continue
            # A failure here leaves the changes in the outbox, and the caller's next commit reports it.
            with self._lock, self._briefly():
                if 0 < self._due <= time():
                    self._due, self._are_trials_fast = 0.0, False
                    replica.commit()
                if monotonic() >= next_beat:
                    next_beat = monotonic() + interval
                    if not replica.is_locked and not len(replica.owners.running(replica.owner)):
                        self._clerk = None
                        return
                    self._due = 0.0
                    replica.commit(heartbeat=time())

    def _before_fork(self) -> None:
        self._lock.acquire()
        if self._replica.is_locked and not self._depth:
            self._due = 0.0
            with self._briefly():
                self._replica.commit()

    def _after_fork_in_child(self) -> None:
        self._lock, self._wake_clerk, self._clerk = threading.RLock(), threading.Event(), None
        self._replica.log.database.leave_to_parent()
        self._replica.owner, self._replica.is_locked = new_owner(), False

    def _at_exit(self) -> None:
        """Trials asked for by a program that ends well are being evaluated elsewhere; a crash's are not."""
        replica = self._replica
        if self._lock.acquire(timeout=1):
            try:
                if len(numbers := replica.owners.running(replica.owner)):
                    with self._briefly(), self:
                        self._history.hand_over("lose" if hasattr(sys, "last_value") else "park", numbers)
            finally:
                self._lock.release()


_forking: list[Journal] = []


def _before_fork() -> None:
    _forking[:] = _journals
    for journal in _forking:
        journal._before_fork()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop()._lock.release()


def _after_fork_in_child() -> None:
    while _forking:
        _forking.pop()._after_fork_in_child()


@atexit.register
def _at_exit() -> None:
    for journal in list(_journals):
        journal._at_exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
    )
