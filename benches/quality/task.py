"""What the benchmark needs to know about a problem."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Objective = Callable[[dict[str, Any]], Sequence[float]]

HELD_OUT = "real"


@dataclass(frozen=True)
class Problem:
    """A space and its objectives, all minimised.

    `objective(seed)` gives the function of one run. `front` holds the best reachable values, and
    `typical` the median of each objective over the space. `rows` is set where only some
    combinations of settings can be evaluated.
    """

    space: dict[str, Any]
    objective: Callable[[int], Objective]
    front: np.ndarray
    typical: np.ndarray
    rows: dict[str, np.ndarray] | None = None


@dataclass(frozen=True)
class Task:
    """A named problem, which is loaded only when it is used."""

    name: str
    family: str
    objectives: int
    load: Callable[[], Problem]
    budget: int = 100

    @cached_property
    def problem(self) -> Problem:
        return self.load()


@dataclass(frozen=True)
class Run:
    """One search: its objective values, a row per evaluation in order, and the CPU time outside them."""

    values: np.ndarray
    seconds: float


def record(search: Callable[[Objective, int, int], object], task: Task, seed: int) -> Run:
    """Run `search(objective, seed, budget)`, and keep what it evaluated."""
    objective, values, in_objective = task.problem.objective(seed), [], []

    def recorded(params: dict[str, Any]) -> Sequence[float]:
        start = time.process_time()
        values.append(objective(params))
        in_objective.append(time.process_time() - start)
        return values[-1]

    start = time.process_time()
    search(recorded, seed, task.budget)
    return Run(np.array(values), time.process_time() - start - sum(in_objective))
