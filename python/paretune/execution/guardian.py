"""Killing a worker with all that it started, even once the study's own process has been killed.

This file also runs as a script, beside the workers. It reads their ids from a pipe, and kills those that
are left at an empty line or the pipe's end. A thread in each worker would not do, since native code can hold
the GIL for ever.
"""

import os
import signal
import sys
from contextlib import suppress
from itertools import takewhile


def kill_tree(pid: int) -> None:
    """Kill a worker, its descendants, and what is left of its process group."""
    import psutil

    family = []
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        family = [worker, *worker.children(recursive=True)]
    # The worker goes first, or it might report the death of a child as its trial's own failure.
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    kill_group(pid)


def kill_group(pid: int) -> None:
    """Kill the processes that a worker has left behind. It leads their group, also when it is dead."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _watch() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    living: set[int] = set()
    # An id comes once when its worker starts, and again when it has ended.
    for line in takewhile(str.strip, sys.stdin):
        living ^= {int(line)}
    for pid in living:
        kill_tree(pid)


if __name__ == "__main__":
    _watch()
