"""What the open journals do when the process forks or exits."""

import atexit
import os
import sys
from typing import TYPE_CHECKING
from weakref import WeakSet

if TYPE_CHECKING:
    from paretune.storage.journal import Journal

_journals: "WeakSet[Journal]" = WeakSet()
_forking: "list[Journal]" = []


def watch(journal: "Journal") -> None:
    _journals.add(journal)


def last_error() -> int:
    """Return a stand-in for the last exception that nothing caught, which does not keep it alive."""
    return id(getattr(sys, "last_value", None))


def has_crashed(earlier_error: int) -> bool:
    """Tell, at exit, whether an exception has ended the program. A prompt outlives its errors."""
    traceback = getattr(sys, "last_traceback", None)
    is_from_top = traceback is not None and traceback.tb_frame.f_back is None
    return is_from_top and last_error() != earlier_error and not hasattr(sys, "ps1")


def _before_fork() -> None:
    _forking[:] = _journals
    for journal in _forking:
        journal.before_fork()


def _after_fork(*, is_child: bool) -> None:
    while _forking:
        _forking.pop().after_fork(is_child=is_child)


@atexit.register
def _at_exit() -> None:
    for journal in list(_journals):
        journal.at_exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(is_child=False),
        after_in_child=lambda: _after_fork(is_child=True),
    )
