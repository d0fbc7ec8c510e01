"""What becomes of the open journals when the process forks or exits."""

import atexit
import os
import sys
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from paretune.history.events import Released
from paretune.storage.flush_thread import FlushThread
from paretune.storage.owners import new_owner

if TYPE_CHECKING:
    from paretune.storage.journal import Journal

# Each journal, and the `_last_error` from before it was opened.
_journals: "WeakKeyDictionary[Journal, int]" = WeakKeyDictionary()
_forking: "list[Journal]" = []


def watch(journal: "Journal") -> None:
    _journals[journal] = _last_error()


def _last_error() -> int:
    """Return a stand-in for the last exception that nothing caught, which does not keep it alive."""
    return id(getattr(sys, "last_value", None))


def _has_crashed(earlier_error: int) -> bool:
    """Tell, at exit, whether an exception has ended the program. A prompt outlives its errors."""
    traceback = getattr(sys, "last_traceback", None)
    is_from_top = traceback is not None and traceback.tb_frame.f_back is None
    return is_from_top and _last_error() != earlier_error and not hasattr(sys, "ps1")


def _before_fork() -> None:
    _forking[:] = _journals
    for journal in _forking:
        journal.lock.acquire()
        journal.flush_thread.lock.acquire()
        journal.flush_in_background()


def _after_fork(*, is_child: bool) -> None:
    while _forking:
        journal = _forking.pop()
        journal.flush_thread.lock.release()
        if is_child:
            journal.flush_thread = FlushThread(journal)
            journal.replica.log.database.leave_to_parent()
            journal.replica.owner = new_owner()
            journal.replica.beat_at = -np.inf
        # The child's only thread is the one that took the lock.
        journal.lock.release()


def _at_exit() -> None:
    for journal, earlier_error in list(_journals.items()):
        if journal.lock.acquire(timeout=1):
            try:
                _hand_over(journal, _has_crashed(earlier_error))
            finally:
                journal.lock.release()


def _hand_over(journal: "Journal", has_crashed: bool) -> None:
    """Commit what is left. Unless the program has crashed, its running trials are evaluated elsewhere."""
    replica = journal.replica
    replica.collect()
    if len(numbers := replica.owners.running(replica.owner)):
        seconds = np.full(len(numbers), np.nan)
        replica.history.apply(Released(numbers, "lose" if has_crashed else "park", seconds))
    with replica.log.database.best_effort():
        journal.flush()


atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(is_child=False),
        after_in_child=lambda: _after_fork(is_child=True),
    )
