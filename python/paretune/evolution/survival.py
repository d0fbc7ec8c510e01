"""Survival: which of the parents and children of an elitist population breed next."""

import numpy as np

from paretune.evolution.members import Members
from paretune.kernels.arrays import Indices
from paretune.kernels.fitness import fitness_order
from paretune.saved_state import Stateful


class Survival(Stateful):
    """Feasible members by front, then the others by violation. Failed ones never survive.

    With `crowding`, a front is ordered by crowding distance, and else by what each member adds to it.
    """

    def __init__(self, *, crowding: bool) -> None:
        self._crowding = crowding

    def select(self, members: Members, count: int) -> Indices:
        """Return the rows of at most `count` survivors, the fittest first."""
        violations = members.violations
        fittest = fitness_order(members.losses, violations, crowding=self._crowding, count=count)
        return fittest if violations[fittest[-1]] < np.inf else fittest[violations[fittest] < np.inf]
