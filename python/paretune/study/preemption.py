"""SIGTERM, by which a cluster takes its machine back: the running trials save, and wait for the next run."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType

from paretune.execution.signal_log import SignalLog
from paretune.execution.sigterm import EXIT_STATUS, grace_seconds

# Looking for a signal takes longer than a fast trial does, so it is done at most this often.
CHECK_SECONDS = 0.001


class SigtermWatch:
    """Handles SIGTERM for one call of `optimize`."""

    def __init__(self) -> None:
        #: Before this time, `was_intercepted` need not be asked.
        self.next_check = math.inf
        self._log = SignalLog()
        self._is_intercepted = False
        self._is_handled = False

    def was_intercepted(self) -> bool:
        """Tell whether the objective's own handler took SIGTERM, and so may have ended its trial early."""
        if self._log.has_new_sigterm() and not self._is_handled:
            self._intercept()
        elif not self._is_intercepted and self.next_check < math.inf:
            self.next_check = monotonic() + CHECK_SECONDS
        return self._is_intercepted

    @contextmanager
    def handling(self, preempt: Callable[[], bool]) -> Iterator[None]:
        """On SIGTERM, call `preempt` and the program's own handler, and end with `SystemExit`.

        That comes after the block if `preempt` says that a trial can save, or at the end of the grace period
        or a second signal. Otherwise it comes at once. A program with a handler of its own decides when.
        """
        previous = signal.getsignal(signal.SIGTERM)
        if threading.current_thread() is not threading.main_thread() or previous in (None, signal.SIG_IGN):
            yield
            return
        self._preempt, self._previous, self._pid = preempt, previous, os.getpid()
        # Ray puts a handler into its driver that only exits, at once.
        self._has_own_handler = callable(previous) and not str(
            getattr(previous, "__module__", "")
        ).startswith("ray.")
        self._timer = threading.Timer(grace_seconds(), os.kill, (self._pid, signal.SIGTERM))
        self._timer.daemon = True
        signal.signal(signal.SIGTERM, self._handle)
        self._log.open()
        self.next_check = 0.0
        try:
            yield
        finally:
            self.next_check = math.inf
            self._log.close()
            self._timer.cancel()
            signal.signal(signal.SIGTERM, previous)
            # It leads back to this object, and would keep a dropped study in memory.
            self._preempt = lambda: False
        if (self._is_handled or self._is_intercepted) and not self._has_own_handler:
            raise SystemExit(EXIT_STATUS)

    def _intercept(self) -> None:
        self._is_intercepted = True
        self.next_check = 0.0
        self._preempt()

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._pid:
            # A forked child, such as a data loader's, must end as it would have without this handler.
            signal.signal(number, self._previous)
            signal.raise_signal(number)
            return
        is_first = not self._is_handled
        self._is_handled = True
        # The objective's own handler may call the one that it replaced.
        if signal.getsignal(number) != self._handle:
            self._intercept()
        can_save = self._preempt() or self._is_intercepted
        if self._has_own_handler and callable(self._previous):
            self._previous(number, frame)
        elif is_first and can_save:
            self._timer.start()
        else:
            raise SystemExit(EXIT_STATUS)
