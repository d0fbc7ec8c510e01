"""What the study needs of any place where trials run."""

from typing import Protocol

from paretune.execution.messages import Event


class Pool(Protocol):
    """Runs trials asynchronously. Only the thread that called `optimize` uses it."""

    @property
    def size(self) -> int:
        """How many trials it runs at once."""

    @property
    def relays_sigterm(self) -> bool:
        """Whether `preempt` reaches trials that make no reports."""

    def open(self, most: int) -> None:
        """Get ready for at most so many trials at once. A pool that was closed can be opened again."""

    def has_room(self) -> bool:
        """Tell whether a trial could start now."""

    def submit(self, number: int, packed: bytes) -> None:
        """Start a packed trial or batch. Its news will bear `number`."""

    def wait(self, seconds: float) -> None:
        """Block until there may be news. Ctrl-C in here loses nothing."""

    def collect(self, events: list[Event]) -> None:
        """Add the news to `events`, without blocking."""

    def answer(self, number: int, may_continue: bool) -> None:
        """Give the verdict on a trial's report."""

    def preempt(self, events: list[Event]) -> None:
        """Pass SIGTERM on to the running trials. Their news goes on arriving."""

    def abort(self, events: list[Event]) -> None:
        """End the running trials, and add to `events` what they had already sent."""

    def close(self) -> None:
        """Release whatever `open` acquired, also if it failed halfway."""
