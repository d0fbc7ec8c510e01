"""What a method knows about its search before any result is in."""

from dataclasses import dataclass

import numpy as np

from paretune.kernels.arrays import Floats, Mask


class Variables:
    """The axes of the unit cube. Code `u` of a variable with `L` values stands for value `floor(u * L)`.

    Args:
        levels: How many values each variable has; infinite for a continuous one.
        is_choice: Which variables have values in no order.
        first_steps: For each discrete variable, the share of its axis that its lowest value takes.
        log_spans: For a discrete variable on a log scale, the log of its range's ratio, and else 0. A value's
            share of the axis shrinks by that ratio from end to end.
    """

    def __init__(
        self,
        levels: Floats,
        is_choice: Mask | None = None,
        first_steps: Floats | None = None,
        log_spans: Floats | None = None,
    ) -> None:
        self.levels = np.ascontiguousarray(levels, dtype=np.float64)
        self.is_choice = np.zeros(len(levels), dtype=bool) if is_choice is None else is_choice
        self.first_steps = 1 / self.levels if first_steps is None else first_steps
        self.log_spans = np.zeros(len(levels)) if log_spans is None else log_spans
        self.is_continuous = np.isinf(self.levels)
        #: Which variables have several values, and finitely many.
        self.is_discrete = ~self.is_continuous & (self.levels > 1)

    @classmethod
    def continuous(cls, count: int) -> "Variables":
        """Return `count` continuous variables."""
        return cls(np.full(count, np.inf))

    def __len__(self) -> int:
        return len(self.levels)


@dataclass
class Plan:
    """How a search is being run. The caller may change it between generations."""

    #: The total number of evaluations; None if it is unknown.
    evaluations: int | None = None
    #: How many evaluations run at the same time.
    workers: int = 1
    #: Whether points are evaluated a matrix at a time, so that small generations cost time.
    vectorized: bool = True
    #: How many results have been told.
    spent: int = 0

    @property
    def horizon(self) -> int:
        """The budget. An unknown one is taken to be twice what is spent."""
        return self.evaluations or 2 * self.spent


@dataclass(frozen=True)
class Task:
    """A minimisation in the unit cube."""

    variables: Variables
    objectives: int
    is_constrained: bool
    plan: Plan
    #: The only source of randomness. Whoever saves a method's state saves this one's too.
    rng: "np.random.Generator"
