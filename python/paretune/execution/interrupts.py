"""Holding Ctrl-C back while a result is on its way from a worker to the study."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class InterruptGate:
    """Inside `with gate:`, Ctrl-C waits for the end of the block, unless it is pressed twice."""

    def __init__(self) -> None:
        self._is_closed = self._is_pending = False
        self._previous: Any = None

    @contextmanager
    def installed(self) -> Iterator["InterruptGate"]:
        """Stand in for the handler of SIGINT. Only the main thread can, and only it is interrupted."""
        self._previous = signal.getsignal(signal.SIGINT)
        if not callable(self._previous) or threading.current_thread() is not threading.main_thread():
            yield self
            return
        signal.signal(signal.SIGINT, self._handle)
        try:
            yield self
        finally:
            signal.signal(signal.SIGINT, self._previous)

    def __enter__(self) -> None:
        self._is_closed = True

    def __exit__(self, *_: object) -> None:
        self._is_closed = False
        if self._is_pending:
            self._handle(signal.SIGINT, None)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._is_pending = self._is_closed and not self._is_pending
        if not self._is_pending:
            self._previous(number, frame)
