"""Survival: which of the parents and children of an elitist population breed next."""

import numpy as np

from paretune.evolution.lagrangian import AugmentedLagrangian
from paretune.evolution.members import Members
from paretune.evolution.task import Plan
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.fitness import fitness_order
from paretune.saved_state import Stateful

# The shares of the budget between which relaxed constraints tighten, and the power of their schedule.
TIGHTEN_FROM = 0.3
TIGHTEN_UNTIL = 0.8
TIGHTEN_POWER = 4
# With no budget, the schedule repeats over periods that double from this many evaluations.
FIRST_PERIOD = 4096


class Survival(Stateful):
    """Feasible members by front, then the others by violation. Failed ones never survive.

    With `crowding`, a front is ordered by crowding distance, and else by what each member adds to it.
    """

    def __init__(self, *, crowding: bool = False) -> None:
        self._crowding = crowding

    def select(self, members: Members, count: int) -> Indices:
        """Return the rows of at most `count` survivors, the fittest first."""
        return self._fittest(members.losses, members.violations, count)

    def _fittest(self, losses: Floats, violations: Floats, count: int) -> Indices:
        fittest = fitness_order(losses, violations, crowding=self._crowding, count=count)
        if violations[fittest[-1]] == np.inf:
            fittest = fittest[violations[fittest] < np.inf]
        if (
            losses.shape[1] > 2
            and not self._crowding
            and len(fittest) == count
            and not violations[fittest[-1]]
        ):
            return _with_ends(fittest, losses, violations)
        return fittest


def _with_ends(fittest: Indices, losses: Floats, violations: Floats) -> Indices:
    """Let the best in each objective survive, in place of the last few.

    The order counts a small gain at a vast cost as none. Without its ends, a badly scaled front would shrink
    to its knee.
    """
    # The survivors stand first, so that one of them is taken where it ties.
    rows = np.concatenate([fittest, np.flatnonzero(violations <= 0)])
    places = losses.take(rows, 0).argmin(axis=0)
    if places.max() < len(fittest):
        return fittest
    rows = np.concatenate([rows[places], fittest])
    return rows[np.sort(np.unique(rows, return_index=True)[1])][: len(fittest)]


class RelaxedSurvival(Survival):
    """Ignores the constraints at first, which crosses infeasible regions, and then tightens them to nothing.

    This is push and pull search (Fan and others, 2019).
    """

    saved = ("_first_level",)

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan
        # The violation that was allowed when the tightening began.
        self._first_level = np.inf

    def select(self, members: Members, count: int) -> Indices:
        violations = members.violations
        left = (TIGHTEN_UNTIL - self._progress()) / (TIGHTEN_UNTIL - TIGHTEN_FROM)
        if left >= 1 or self._first_level == np.inf:
            fittest = self._fittest(members.losses, np.where(violations < np.inf, 0, np.inf), count)
            self._first_level = float(violations[fittest].max()) if len(fittest) else np.inf
            return fittest
        level = self._first_level * max(left, 0) ** TIGHTEN_POWER
        return self._fittest(members.losses, np.maximum(violations - level, 0), count)

    def _progress(self) -> float:
        plan = self._plan
        if plan.evaluations:
            return plan.spent / plan.evaluations
        period = 1 << (plan.spent + FIRST_PERIOD).bit_length() - 1
        return (plan.spent + FIRST_PERIOD) / period - 1


class LagrangianSurvival(Survival):
    """Adds the price of the constraints to the objectives, which keeps members on both sides of them."""

    saved = ("_lagrangian",)

    def __init__(self) -> None:
        super().__init__()
        self._lagrangian = AugmentedLagrangian()

    @np.errstate(all="ignore")
    def select(self, members: Members, count: int) -> Indices:
        losses = members.losses
        if losses.shape[1] > 1 and len(finite := losses[np.isfinite(losses).all(axis=1)]):
            # The price is found for the mean of the objectives, each in units of the first.
            spreads = finite.std(axis=0)
            losses = losses * np.nan_to_num(spreads[0] / spreads, nan=1, posinf=1)
        mean = members._replace(losses=losses.mean(axis=1, keepdims=True))
        self._lagrangian.update(mean)
        priced = losses - mean.losses + self._lagrangian.values(mean).reshape(-1, 1)
        is_priced = np.asarray(np.isfinite(priced).all(axis=1))
        return self._fittest(
            np.where(is_priced[:, None], priced, np.fmin(losses, np.inf)),
            np.where(is_priced, 0, members.violations),
            count,
        )
