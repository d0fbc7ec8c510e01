"""SIGTERM, by which a cluster takes its machine back: the running trials save, and wait for the next run."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from paretune.execution.sigterm import EXIT_STATUS, grace_seconds


@contextmanager
def handling_sigterm(preempt: Callable[[], bool]) -> Iterator[None]:
    """On SIGTERM, call `preempt` and the program's own handler, and end with `SystemExit`.

    That comes after the block if `preempt` says that a trial can save, or at the end of the grace period or
    a second signal. Otherwise it comes at once. A program with a handler of its own decides when to exit.
    """
    previous = signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or previous in (None, signal.SIG_IGN):
        yield
        return
    pid, has_come = os.getpid(), False
    timer = threading.Timer(grace_seconds(), os.kill, (pid, signal.SIGTERM))
    timer.daemon = True

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal has_come
        if os.getpid() != pid:
            # A forked child, such as a data loader's, must end as it would have without this handler.
            signal.signal(number, previous)
            signal.raise_signal(number)
            return
        is_first, has_come = not has_come, True
        can_save = preempt()
        if callable(previous):
            previous(number, frame)
        elif is_first and can_save:
            timer.start()
        else:
            raise SystemExit(EXIT_STATUS)

    signal.signal(signal.SIGTERM, handle)
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGTERM, previous)
    if has_come and not callable(previous):
        raise SystemExit(EXIT_STATUS)
