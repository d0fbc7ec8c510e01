"""One number for a loss and its constraints, under which a search can move along a boundary.

It is the augmented Lagrangian (for evolution strategies: Atamna, Auger and Hansen, 2016). Here its
coefficients follow the spread of each generation, so that it needs no evaluations of its own and no scales.
"""

import numpy as np

from paretune.evolution.members import Members
from paretune.kernels.arrays import Floats
from paretune.saved_state import Stateful

# A constraint that is missed by its own standard deviation costs half this many of the Lagrangian's.
PENALTY = 0.5
# The share of the way to its new estimate that a multiplier moves in a generation.
RATE = 0.2
# A generation counts as no further from a boundary than so many standard deviations.
MAX_DISTANCE = 2.0


class AugmentedLagrangian(Stateful):
    """A multiplier and a penalty for each constraint."""

    saved = ("_multipliers", "_penalties")

    def __init__(self) -> None:
        self._multipliers = np.empty(0)
        self._penalties = np.empty(0)

    @np.errstate(all="ignore")
    def update(self, generation: Members) -> None:
        """Raise the multipliers of the constraints that the generation misses, and lower the others."""
        losses, constraints = generation.losses[:, 0], generation.constraints
        if len(self._multipliers) != constraints.shape[1]:
            self._multipliers = np.zeros(constraints.shape[1])
            self._penalties = np.zeros(constraints.shape[1])
        values = losses + constraints @ self._multipliers
        if not (is_finite := np.isfinite(values)).all():
            values, constraints = values[is_finite], constraints[is_finite]
        if len(values) < 2:
            return
        means = constraints.sum(axis=0) / len(values)
        spreads = np.sqrt(np.square(constraints - means).sum(axis=0) / len(values))
        penalties = PENALTY * values.std() / spreads**2
        is_known = np.isfinite(penalties) & (penalties > 0)
        self._penalties = np.where(is_known, penalties, self._penalties)
        pulls = self._penalties * np.clip(means, -MAX_DISTANCE * spreads, MAX_DISTANCE * spreads)
        self._multipliers = np.maximum(self._multipliers + np.where(is_known, RATE * pulls, 0), 0)

    @np.errstate(all="ignore")
    def values(self, members: Members) -> Floats:
        """Return a value to minimise for each member; infinite for a failed one."""
        # A constraint that has never varied gives no slope, so only feasibility can rank by it.
        is_blocked = (members.constraints[:, self._penalties == 0] > 0).any(axis=1)
        shifted = np.fmax(members.constraints, -self._multipliers / self._penalties)
        values = members.losses[:, 0] + shifted @ self._multipliers + np.square(shifted) @ self._penalties / 2
        return np.where(is_blocked | (members.violations == np.inf), np.inf, np.fmin(values, np.inf))
