"""What the study needs of any place where trials run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from paretune.execution.job import Job
from paretune.execution.messages import TrialMessage
from paretune.history import TrialColumns


class StudyContext(NamedTuple):
    """What a pool may know of its study."""

    history: TrialColumns
    #: Returns the folders of a stored study, of which there is then at least one.
    folders: Callable[[], list[Path]] | None
    is_vectorized: bool


class Pool(Protocol):
    """Runs trials asynchronously. Only the thread that called `optimize` uses it."""

    @property
    def size(self) -> int:
        """How many trials it runs at once."""

    @property
    def relays_sigterm(self) -> bool:
        """Whether `preempt` reaches trials that make no reports."""

    def open(self, most: int, study: StudyContext) -> None:
        """Get ready for at most so many trials at once. A pool that was closed can be opened again."""

    def has_room(self) -> bool:
        """Tell whether a trial could start now."""

    def submit(self, number: int, packed: bytes) -> None:
        """Start a packed trial or batch. Its messages will bear `number`."""

    def wait(self, seconds: float) -> None:
        """Block until there may be messages. Ctrl-C in here loses nothing."""

    def collect(self, messages: list[TrialMessage]) -> None:
        """Add what has arrived to `messages`, without blocking."""

    def answer(self, number: int, may_continue: bool) -> None:
        """Give the verdict on a trial's report."""

    def preempt(self, messages: list[TrialMessage]) -> None:
        """Pass SIGTERM on to the running trials. Their messages go on arriving."""

    def abort(self, messages: list[TrialMessage]) -> None:
        """End the running trials, and add to `messages` what they had already sent."""

    def close(self) -> None:
        """Release whatever `open` acquired, also if it failed halfway."""


class PoolFactory(ABC):
    """An `executor` that brings a pool of its own."""

    @abstractmethod
    def pool(self, job: Job, size: int | None, trial_timeout: float | None) -> Pool:
        """Return a pool for one call of `optimize`."""
