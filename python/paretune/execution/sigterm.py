"""SIGTERM in a process that evaluates trials for a study elsewhere: it waits until they have saved."""

import os
import signal
import sys
import threading
from time import monotonic
from types import FrameType
from typing import Any

from paretune.arguments import seconds_from_environment
from paretune.execution.signal_log import SignalLog

# Slurm and Kubernetes both kill a job 30 s after SIGTERM, by default.
DEFAULT_GRACE_SECONDS = 25
EXIT_STATUS = 128 + signal.SIGTERM
#: The exit codes of a process that SIGTERM has ended, as Python and as a shell gives them.
TERMINATED = (-signal.SIGTERM, EXIT_STATUS)
#: How a study passes its SIGTERM on. A second SIGTERM could cut short the saving that a first has begun.
RELAY: int | None = getattr(signal, "SIGURG", None)
# The study's relay comes within this time, if the study was signalled too.
RELAY_SECONDS = 1.5


def grace_seconds() -> float:
    """Return how long trials get to save their work."""
    return seconds_from_environment("PARETUNE_GRACE_SECONDS", DEFAULT_GRACE_SECONDS)


class SigtermGuard:
    """Inside `with guard:`, SIGTERM takes its course only after the block or the grace period."""

    def __init__(self) -> None:
        #: Unless this is set, SIGTERM raises `SystemExit` in a trial on the main thread.
        self.can_save = False
        self._previous: Any = None
        self._pid = 0
        self._runs_trials = False
        self._log = SignalLog()
        self._holders: list[None] = []
        self._reset()

    def _reset(self) -> None:
        self._signalled_at: float | None = None
        self._timer: threading.Timer | None = None
        self._is_handled = self._is_due = False
        #: Whether the signal has most likely come to every process, as it has if the study got it too.
        self.reaches_all = False
        self._is_direct = True

    def install(self, *, runs_trials: bool = True) -> None:
        """Take over SIGTERM for good. Only the main thread can; `runs_trials` says that trials run on it."""
        is_main = threading.current_thread() is threading.main_thread()
        if sys.platform == "win32" or not is_main or self._previous is not None:
            return
        self._previous = signal.signal(signal.SIGTERM, self._handle) or signal.SIG_DFL
        self._runs_trials = runs_trials
        self._pid = os.getpid()
        if runs_trials:
            self._log.open()
            signal.signal(signal.SIGURG, self._handle_relay)
        os.register_at_fork(after_in_child=self._leave_to_parent)

    def was_signalled(self) -> bool:
        if self._signalled_at is None and self._log.has_new_sigterm():
            self._signalled_at = monotonic()
        return self._signalled_at is not None

    def was_intercepted(self) -> bool:
        """Tell whether the objective's own handler took the signal, and so may have ended the trial early."""
        return self.was_signalled() and not self._is_handled

    def is_due_for_children(self) -> bool:
        """Tell whether to pass the signal on to the processes that this one has started."""
        if self._signalled_at is None:
            return False
        delay = 0 if not self._is_direct else grace_seconds() / 2 if self.reaches_all else RELAY_SECONDS
        return monotonic() >= self._signalled_at + delay

    def __enter__(self) -> None:
        self._holders.append(None)

    def __exit__(self, *_: object) -> None:
        self._holders.pop()
        if self._signalled_at is not None and not self._holders:
            if threading.current_thread() is threading.main_thread():
                self._pass_on()
            else:
                self._expire()

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._pid:
            # The signal has come before the fork's hooks have run.
            self._pass_on()
            return
        self._signalled_at = self._signalled_at or monotonic()
        # The objective's own handler may call the one that it replaced.
        if signal.getsignal(number) != self._handle and self._holders and not self._is_due:
            return
        self._is_handled = True
        if self._is_due or not self._holders:
            self._pass_on()
        elif self._timer is None:
            self._timer = threading.Timer(grace_seconds(), self._expire)
            self._timer.daemon = True
            self._timer.start()
            if self._runs_trials and not self.can_save:
                raise SystemExit(EXIT_STATUS)

    def _handle_relay(self, number: int, frame: FrameType | None) -> None:
        self.reaches_all = True
        if not self.was_signalled():
            self._signalled_at = monotonic()
            self._is_direct = False
            signal.raise_signal(signal.SIGTERM)

    def _expire(self) -> None:
        self._is_due = True
        os.kill(os.getpid(), signal.SIGTERM)

    def _pass_on(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if callable(self._previous):
            self._log.has_new_sigterm()
            self._reset()
            self._previous(signal.SIGTERM, None)
        else:
            signal.signal(signal.SIGTERM, self._previous)
            signal.raise_signal(signal.SIGTERM)

    def _leave_to_parent(self) -> None:
        """A forked child, such as a data loader's, must end as it would have without the guard."""
        if signal.getsignal(signal.SIGTERM) == self._handle:
            signal.signal(signal.SIGTERM, self._previous)


#: Signals belong to the process, so there is one.
guard = SigtermGuard()
