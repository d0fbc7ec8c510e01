"""What a rule for early stopping implements."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import Any, Self

from paretune.arguments import positive_number
from paretune.history import Goal, TrialColumns
from paretune.history.budget import Budget
from paretune.history.views import plain_step

logger = logging.getLogger("paretune")


def step_argument(step: float | None, name: str) -> float | None:
    return None if step is None else plain_step(positive_number(step, name))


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
    #: The last step of a whole run, if the user has given it. The sampler's forecasts reach to it.
    max_steps: float | None = None
    _has_warned = False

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

    def warn_of_absent(self, objectives: list[str]) -> None:
        """Say, once, that trials are judged without these objectives."""
        if objectives and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "the reports lack %s, so %s judges trials without it and may stop some that belong on the "
                "front; put it in the reports, if only as an estimate",
                " and ".join(map(repr, objectives)),
                type(self).__name__,
            )
