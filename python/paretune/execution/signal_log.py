"""Noticing SIGTERM even while an objective has a handler of its own in place."""

import os
import signal
import sys

PIPE_BYTES = 2**16


class SignalLog:
    """Python writes each signal that any handler takes to this pipe. Only the main thread can open one.

    It stays empty where the program uses that mechanism itself, as asyncio's signal handlers do.
    """

    def __init__(self) -> None:
        self._pipe: tuple[int, int] | None = None

    def open(self) -> None:
        if sys.platform == "win32":
            return
        self._pipe = os.pipe()
        for end in self._pipe:
            os.set_blocking(end, False)
        _open_logs.append(self)
        if (previous := signal.set_wakeup_fd(self._pipe[1], warn_on_full_buffer=False)) != -1:
            self.close(previous)

    def close(self, successor: int = -1) -> None:
        pipe = self._pipe
        self._pipe = None
        if pipe is not None:
            signal.set_wakeup_fd(successor)
            _open_logs.remove(self)
            for end in pipe:
                os.close(end)

    def has_new_sigterm(self) -> bool:
        try:
            return self._pipe is not None and signal.SIGTERM in os.read(self._pipe[0], PIPE_BYTES)
        except BlockingIOError:
            return False


_open_logs: list[SignalLog] = []


if sys.platform != "win32":

    def _mask_sigterm(how: int) -> None:
        if _open_logs:
            signal.pthread_sigmask(how, [signal.SIGTERM])

    def _leave_to_parent() -> None:
        """A forked child's SIGTERM, as when a data loader is shut down, says nothing of its parent."""
        for log in _open_logs[:]:
            log.close()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    os.register_at_fork(
        before=lambda: _mask_sigterm(signal.SIG_BLOCK),
        after_in_parent=lambda: _mask_sigterm(signal.SIG_UNBLOCK),
        after_in_child=_leave_to_parent,
    )
