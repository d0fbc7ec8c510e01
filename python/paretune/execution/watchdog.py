"""Killing a process with all that it started, even once the study's own process has been killed.

This file also runs as a script, beside the workers. It reads their ids and tags from a pipe, and kills those
that are left at an empty line or the pipe's end. A thread in each worker would not do, since native code can
hold the GIL for ever.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Any

POLL_SECONDS = 0.02


def new_tag() -> str:
    """Return the name of an environment variable to start a process with. Its descendants inherit that."""
    return f"PARETUNE_TREE_{os.urandom(8).hex().upper()}"


def kill_tree(pid: int | None, tag: str, grace_seconds: float = 0) -> None:
    """Kill a process and its descendants; with `grace_seconds`, only if SIGTERM has not ended them by then.

    `pid` is None for a process that has been reaped, whose id may be another's by now.
    """
    import psutil

    members = _members(pid, tag)
    if grace_seconds and members:
        for process in members:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + grace_seconds
        _wait(members, lambda: time.monotonic() >= deadline)
        members += _members(None, tag)
    # The root goes first, or it might report the death of a child as its trial's own failure.
    for process in members:
        with suppress(psutil.Error):
            process.kill()
    if pid is not None:
        kill_group(pid)


def wait_for_tree(pid: int | None, tag: str, is_over: Callable[[], bool]) -> None:
    """Wait until a process and its descendants have ended, or `is_over` says so."""
    _wait(_members(pid, tag), is_over)


def kill_group(pid: int) -> None:
    """Kill the processes that a worker has left behind. It leads their group, also when it is dead."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _members(pid: int | None, tag: str) -> list[Any]:
    """Return a process tree, root first. The tag finds those whose parent has died."""
    import psutil

    roots = []
    if pid is not None:
        with suppress(psutil.Error):
            roots.append(psutil.Process(pid))
    own_start = psutil.Process().create_time()
    for other in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(other)
            if process.create_time() >= own_start and tag in process.environ():
                roots.append(process)
    members: dict[Any, None] = {}
    for root in roots:
        if root not in members:
            members[root] = None
            with suppress(psutil.Error):
                members |= dict.fromkeys(root.children(recursive=True))
    return list(members)


def _wait(members: list[Any], is_over: Callable[[], bool]) -> None:
    while any(map(_is_alive, members)) and not is_over():
        time.sleep(POLL_SECONDS)


def _is_alive(process: Any) -> bool:
    import psutil

    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _watch() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    living: set[str] = set()
    # A line comes once when its worker starts, and again when it has ended.
    for line in takewhile(str.strip, sys.stdin):
        living ^= {line}
    for pid, tag in map(str.split, living):
        kill_tree(int(pid), tag)


if __name__ == "__main__":
    _watch()
