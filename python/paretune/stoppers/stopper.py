"""What a rule for early stopping implements."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

from paretune.history import Goal, History


class Stopper(ABC):
    """Judges trials by their reports. It stores nothing: a resumed study shows it every report again."""

    history: History
    goal: Goal

    def started(self, history: History, goal: Goal) -> Self:
        """Return a copy that serves one study."""
        stopper = copy.copy(self)
        stopper.history, stopper.goal = history, goal
        stopper.start()
        return stopper

    @abstractmethod
    def start(self) -> None:
        """Set up for `self.goal`."""

    @abstractmethod
    def observe(self, number: int, step: int, metrics: dict[str, Any]) -> None:
        """Take note of a report, from this process or another. A trial that is run again repeats steps."""

    @abstractmethod
    def may_continue(self, number: int, step: int, metrics: dict[str, Any]) -> bool:
        """Judge a trial by the report that was just observed."""
