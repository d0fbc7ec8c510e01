"""What a rule for early stopping implements."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import Any, Self

from paretune.history import Goal, TrialColumns
from paretune.history.budget import Budget


class Decision(Enum):
    """What becomes of a trial after a report. Unless the study is resumable, a pause is a stop."""

    CONTINUE = "continue"
    PAUSE = "pause"
    STOP = "stop"


class Stopper(ABC):
    """Judges trials by their reports. It stores nothing: a resumed study shows it every report again."""

    history: TrialColumns
    goal: Goal
    #: Whether trials can be paused.
    resumable: bool
    #: Returns how the study is being run now.
    budget: Callable[[], Budget]

    def started(self, history: TrialColumns, budget: Callable[[], Budget], resumable: bool) -> Self:
        """Return a copy that serves one study."""
        stopper = copy.copy(self)
        stopper.history = history
        stopper.goal = history.goal
        stopper.budget = budget
        stopper.resumable = resumable
        stopper.start()
        return stopper

    @abstractmethod
    def start(self) -> None:
        """Set up for `self.goal`. After trials are discarded or retried, a new copy starts."""

    @abstractmethod
    def observe(self, number: int, step: float, metrics: dict[str, Any]) -> None:
        """Take note of a report, from this process or another. A whole step is an int.

        A report replaces the trial's reports at and after its step, as when the trial is run again.
        """

    @abstractmethod
    def may_continue(self, number: int, step: float, metrics: dict[str, Any]) -> bool:
        """Judge a trial by its latest report, which has been observed."""

    def decide(self, number: int, step: float, metrics: dict[str, Any]) -> Decision:
        """Like `may_continue`. Override this and `next_to_resume` for a rule that pauses trials."""
        return Decision.CONTINUE if self.may_continue(number, step, metrics) else Decision.STOP

    def next_to_resume(self, may_start: bool) -> int | None:
        """Return one of `history.paused` to go on with, or None for a new trial.

        Unless `may_start`, no new trial is possible, and None lets the paused trials end as stopped.
        """
        return None
