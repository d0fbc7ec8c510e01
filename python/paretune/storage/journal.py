"""When a stored study commits: at once, or in groups."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic, sleep, time

from paretune.errors import StorageError
from paretune.kernels.arrays import Indices
from paretune.space import Space
from paretune.storage import lifecycle
from paretune.storage.database import StoreGoneError
from paretune.storage.flush_thread import FlushThread
from paretune.storage.folders import StudyFolder
from paretune.storage.groups import GROUP_SECONDS, GroupSizer
from paretune.storage.orphans import CHECK_SECONDS, Orphans
from paretune.storage.replica import ConflictError, Replica
from paretune.storage.serialization import Arrays

# No group is opened this soon after another process wrote.
SHARED_SECONDS = 2.0
# How long a process gets to close its group, and how often that is looked for.
CLOSING_SECONDS = 3.0
POLL_SECONDS = 0.005
# What was read this recently is fresh enough to choose the next trial by.
FRESH_SECONDS = 0.02

logger = logging.getLogger("paretune")


class Journal:
    """The transactions of a stored study. The store is locked only while paretune's own code runs.

    Fast trials cannot afford a commit each. The process then opens a *group*: a record that asks others not
    to write until it is closed, a moment later. If it is not closed in time, they go on all the same, and the
    group's trials are numbered after theirs.
    """

    def __init__(self, replica: Replica, folder: StudyFolder, *, is_searching: bool) -> None:
        #: Held by the thread that reads or changes the history.
        self.lock = threading.RLock()
        self.replica = replica
        self.folder = folder
        self._history = replica.history
        self._is_searching = is_searching
        self._orphans = Orphans(replica)
        self.flush_thread = FlushThread(self)
        self._sizer: GroupSizer | None = None
        self._workers = 0
        #: Whether a commit has ever failed, after which a caller may well tell a result again.
        self.has_failed = False
        # The open group: when it is due, and at how many trials it is full.
        self._is_group_open = False
        self._due = 0.0
        self._full = 0
        # When the reports that wait for a commit are due.
        self._reports_due = 0.0
        # Whether others have given up waiting for the group. Its trials then end before they are saved.
        self._is_detached = False
        self._committed_at = self._read_at = 0.0
        self._has_warned = False
        lifecycle.watch(self)

    @property
    def has_other_starts(self) -> bool:
        """Whether another process has started trials since this one opened the study."""
        return self.replica.has_other_starts

    @property
    def dropped_starts(self) -> int:
        """Grows when trials that a transaction has started are dropped, since others took their numbers."""
        return self.replica.dropped_starts

    def given_space(self) -> Space:
        """Return the space before a sampler moved any range."""
        self.replica.collect()
        return self.replica.encoder.definition.given

    def is_grouping(self, starts: int) -> bool:
        """Tell whether an event that starts so many trials needs no transaction, as part of a group."""
        return self._history.count + starts <= self._full and time() < self._due

    def is_deferring(self) -> bool:
        """Tell whether a report needs no transaction, since a commit is on its way."""
        return time() < (self._due or self._reports_due)

    @contextmanager
    def transaction(self, *, keeps_changes: bool = True, starts: int = 0) -> Iterator[None]:
        """Catch up, and commit the block's events.

        With `keeps_changes` the block runs even if the store cannot be reached, so that a result is at least
        in memory. The error is raised after it.
        """
        with self.lock:
            if self.is_grouping(starts):
                yield
                return
            try:
                self._begin()
            except BaseException:
                self.has_failed = True
                if keeps_changes:
                    yield
                raise
            try:
                yield
            finally:
                self._commit(may_group=True)

    @contextmanager
    def reporting(self, is_replayable: bool = False) -> Iterator[None]:
        """Like `transaction`, but reports that follow a commit closely share the next one.

        Where trials may not be grouped, that holds only for a report that can be made again after a kill.
        """
        with self.lock:
            if self._sizer is not None:
                due = self._committed_at + self._sizer.window
            else:
                due = self._committed_at + GROUP_SECONDS if is_replayable else 0.0
            is_deferred = not self._is_group_open and time() < due
            with nullcontext() if is_deferred else self.transaction():
                yield
            if is_deferred:
                self._reports_due = 0.0 if self._sizer is None else due
                self.flush_thread.flush_at(due)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Catch up, without keeping other processes from writing."""
        with self.lock:
            try:
                self._refresh()
            except StoreGoneError as error:
                if not self._has_warned:
                    self._has_warned = True
                    logger.warning("%s. The trials in memory remain; study.copy(storage) saves them", error)
            yield

    @contextmanager
    def optimizing(self, workers: int, *, may_group: bool) -> Iterator[None]:
        """Let fast trials be committed in groups, and take over trials whose process left them running."""
        with self.lock:
            self._sizer = GroupSizer(self._history, workers) if may_group else None
            self._workers = workers
            self._orphans.check_soon()
            self._read_at = 0.0
        patience: AbstractContextManager[None] = self.replica.log.database.best_effort()
        try:
            yield
            patience = nullcontext()
        finally:
            with self.lock, patience:
                self._sizer, self._workers = None, 0
                self.flush()

    def prepare_start(self) -> bool:
        """Catch up and free dead processes' trials. Return whether trials can be started now."""
        if not self._is_searching:
            raise StorageError(
                "Study.load opens a study to read it; to search on, create the Study as before"
            )
        if not self._is_group_open and time() > self._read_at + FRESH_SECONDS:
            self._refresh()
        self._reclaim()
        return not self._is_detached

    def may_start(self) -> bool:
        """Inside a transaction, tell whether trials can be started."""
        if self.replica.is_redefined_elsewhere:
            raise StorageError(
                f"the study in {self.replica.log.database.location} has been given another setting or "
                "objective meanwhile; add it to this script, and run that again"
            )
        return not self._is_detached

    def save_checkpoint(self, state: Arrays | None) -> None:
        """Save a sampler's state with the next commit. None withdraws one that has not been saved."""
        self.replica.checkpoint = state

    def held_by_others(self) -> Indices:
        """Return the running trials that other processes evaluate, as far as is known."""
        return self._orphans.held_by_others()

    def require_idle(self, change: str) -> None:
        """Refuse a change that a process which is evaluating trials would know nothing of."""
        if len(numbers := self._orphans.live_trials()):
            raise StorageError(f"trial {numbers[0]} is running; let it end before the study is {change}")

    def finds_more_work(self) -> bool | None:
        """At the end of `optimize`, tell whether trials are left to evaluate; None if that is still open."""
        with self.lock:
            was_detached = self._is_detached
            self.flush()
            self._refresh()
            self._orphans.check_soon()
            is_known = self._reclaim()
            if self._history.waiting or was_detached:
                return True
        if is_known:
            return False
        sleep(CHECK_SECONDS)
        return None

    def flush(self) -> None:
        """Commit all that is unsaved, and close the group."""
        with self.lock:
            if self._is_group_open and not self._is_detached:
                self._commit(may_group=False)
            if self._is_detached:
                self.replica.reload()
                self._is_detached = False
            if self.replica.has_unsaved or self.replica.is_locked:
                self._commit(may_group=False)

    def commit_starts(self) -> None:
        """Make sure that the numbers of this process's trials are theirs for good."""
        with self.lock:
            if self._is_group_open:
                self._commit(may_group=False)
            if self._is_detached:
                raise StorageError("another process has taken this trial's number, and so its directory")

    def close(self) -> None:
        with self.lock:
            try:
                self.flush()
            finally:
                self.replica.log.database.close()

    def flush_in_background(self) -> None:
        """Commit while the objective runs. After a failure, the next commit has the events, or the error."""
        if self._is_group_open and self._sizer is not None:
            self._sizer.slow_down()
        if self._is_group_open or (self.replica.has_unsaved and not self.has_failed):
            with self.replica.log.database.best_effort():
                self._commit(may_group=False)

    def _refresh(self) -> None:
        if not (self._is_group_open or self._is_detached):
            self._catch_up(lock=False)

    def _catch_up(self, *, lock: bool) -> None:
        replica = self.replica
        while True:
            try:
                replica.catch_up(lock=lock)
            except ConflictError:
                if self._is_group_open:
                    self._detach()
                    return
                replica.reload()
                continue
            if self._is_searching or not self.replica.is_redefined_elsewhere:
                self._read_at = time()
                return
            replica.reload(replica.other_definition)

    def _begin(self) -> None:
        replica = self.replica
        while not self._is_detached:
            self._catch_up(lock=True)
            if self._is_group_open or replica.group_owner is None:
                return
            self._wait_for_group(replica.group_owner)

    def _wait_for_group(self, owner: str) -> None:
        replica = self.replica
        if not self._orphans.is_dead(owner):
            replica.announce("ask")
            self._commit(may_group=False)
            deadline = monotonic() + CLOSING_SECONDS
            while replica.group_owner == owner and monotonic() < deadline:
                sleep(POLL_SECONDS)
                self._catch_up(lock=False)
        if replica.group_owner == owner:
            replica.group_owner = None

    def _commit(self, *, may_group: bool) -> None:
        replica = self.replica
        if self._is_detached:
            return
        self._due = self._reports_due = 0.0
        size = self._group_size() if may_group else 0
        if bool(size) != self._is_group_open:
            replica.announce("open" if size else "close")
        try:
            while not self._try_commit():
                if self._is_group_open:
                    self._detach()
                    return
                replica.reload()
                size = 0
        except BaseException:
            self.has_failed = True
            raise
        self._is_group_open = bool(size)
        self._committed_at = self._read_at = time()
        if size and self._sizer is not None:
            self._due = self._committed_at + self._sizer.window
            self._full = self._history.count + size
            # The thread waits longer, so that it acts only when the objective takes unusually long.
            self.flush_thread.flush_at(self._due + self._sizer.window)
        elif self._is_searching and self._history.active:
            self.flush_thread.start()

    def _try_commit(self) -> bool:
        try:
            self.replica.commit()
        except ConflictError:
            return False
        return True

    def _group_size(self) -> int:
        if self._sizer is None or monotonic() < self.replica.shared_at + SHARED_SECONDS:
            return 0
        size = self._sizer.group_size()
        # After a kill, another trial could get an uncommitted trial's number, and so its files.
        return 0 if not size or self.folder.has_trials() else size

    def _detach(self) -> None:
        self._is_detached, self._is_group_open, self._due = True, False, 0.0

    def _reclaim(self) -> bool:
        """Free the trials that others have left, and tell whether every other process's fate is known."""
        if not self._orphans.is_due():
            return False
        dead, is_known = self._orphans.judge_owners()
        if dead or (self._workers and self._history.parked):
            with self.transaction(keeps_changes=False):
                self._orphans.free(dead, self._workers)
        return is_known
