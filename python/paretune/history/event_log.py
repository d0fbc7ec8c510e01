"""The events of a history that its store has yet to write."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from paretune.history.events import StoredEvent
from paretune.history.snapshot import finished, reported, started

if TYPE_CHECKING:
    from paretune.history.history import History


class EventLog:
    """Collects events in order. Direct writes to the columns become events in bulk, when they are read."""

    def __init__(self, history: "History") -> None:
        # The history holds its log, and a cycle would keep a dropped study in memory.
        self._history_ref = weakref.ref(history)
        self._events: list[StoredEvent] = []
        self._mark()

    @property
    def _history(self) -> "History":
        return cast("History", self._history_ref())

    def record(self, event: Any, handler: Callable[["History", Any], None]) -> None:
        """Apply an event, and keep it."""
        self._collect_direct_writes()
        handler(self._history, event)
        self._events.append(event)
        self._mark()

    def pending(self) -> list[StoredEvent]:
        """Return the list of events so far. The caller removes those that it has dealt with."""
        self._collect_direct_writes()
        return self._events

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Keep none of the events in the block, which come from the store itself."""
        self._collect_direct_writes()
        self._history.log = None
        try:
            yield
        finally:
            self._history.log = self
            self._mark()

    def _collect_direct_writes(self) -> None:
        history = self._history
        count, reports, ended = self._marks
        merged: list[StoredEvent] = []
        if history.count > count:
            merged.append(started(history, count))
        if history.curves.count > reports:
            merged.append(reported(history, np.arange(reports, history.curves.count)))
        if history.ended > ended:
            merged.append(finished(history, history.order[ended : history.ended].copy()))
        if merged:
            self._events += merged
            self._mark()

    def _mark(self) -> None:
        history = self._history
        self._marks = history.count, history.curves.count, history.ended
