"""What the benchmark needs to know about a training job, and the ways in which one is searched."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

Params = dict[str, Any]


class Training(Protocol):
    """One model, which is trained only as far as it is asked to."""

    def advance(self, step: int) -> tuple[float, float]:
        """Train up to `step`, and return the validation loss, NaN if it diverged, and the log of the size."""

    def other_loss(self) -> float:
        """Return another measure of the model as it stands, such as the error rate beside a cross-entropy."""


@dataclass(frozen=True)
class Task:
    """A model on a data set. The tasks of a family share their space."""

    family: str
    dataset: str
    space: dict[str, Any]
    #: The steps of a whole run; 1 where there is no learning curve.
    steps: int
    #: Takes the settings and a seed.
    start: Callable[[Params, int], Training]
    #: Never tune anything on a task that is set aside.
    is_set_aside: bool
    #: False for a surrogate of recorded runs.
    is_trained: bool = True

    @property
    def name(self) -> str:
        return f"{self.family}-{self.dataset}"


@dataclass(frozen=True)
class Mode:
    """What is minimised, and whether runs may be stopped. Budgets count whole runs."""

    name: str
    objectives: tuple[str, ...]
    by_steps: bool
    trained_budget: int
    recorded_budget: int

    def budget(self, task: Task) -> int:
        return self.trained_budget if task.is_trained else self.recorded_budget

    def fits(self, task: Task) -> bool:
        return task.steps > 1 or not self.by_steps


MODES = {
    mode.name: mode
    for mode in (
        Mode("whole", ("loss",), False, 30, 60),
        Mode("epochs", ("loss",), True, 20, 20),
        Mode("size", ("loss", "size"), True, 20, 20),
    )
}
