"""Changes one variable of the best point at a time, anywhere in its range.

Where the variables are nearly independent, that hops to the best basin of each within a few dozen
evaluations, however rugged the loss is.
"""

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.method import Method
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats

BATCH = 40
# Each multiple of the golden ratio falls into the widest gap that the earlier ones have left.
GOLDEN = (5**0.5 - 1) / 2
# The search fades once it has tried so many values of each variable with no gain, or all of a discrete one.
PATIENCE = 100


class CoordinateSearch(Method):
    """A member of a portfolio. A row of genes is a point, the variable changed (or -1), and the old loss."""

    saved = ("_best", "_merged", "_drawn", "_fruitless", "_offset")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        levels = task.variables.levels
        self.width = len(levels) + 2
        self._free = np.flatnonzero(levels > 1)
        self._patience = float(np.minimum(levels[self._free], PATIENCE).sum())
        self._best = Members.none()
        # The best point with all the changes that helped in the latest batch, to be tried next.
        self._merged = np.empty(0)
        self._drawn = self._fruitless = 0
        self._offset = task.rng.random()

    def encode(self, unit: Floats) -> Floats:
        return np.column_stack([np.nan_to_num(unit, nan=0.5), np.full((len(unit), 2), -1.0)])

    def note_record(self, best: Members) -> None:
        self._keep_best(best._replace(genes=self.encode(best.genes)))

    @property
    def capacity(self) -> int:
        return self.batch_size if self._best.size and len(self._free) else 0

    @property
    def batch_size(self) -> int:
        return max(BATCH, self.task.plan.workers)

    @property
    def promise(self) -> float:
        return 1 / (1 + (self._fruitless / self._patience) ** 4)

    def draw(self, count: int) -> Floats:
        genes = np.repeat(self._best.genes, count, axis=0)
        sweeps, turns = np.divmod(np.arange(self._drawn, self._drawn + count), len(self._free))
        self._drawn += count
        rows, changed = np.arange(count), self._free[turns]
        values = (self._offset + GOLDEN * sweeps) % 1
        # A discrete variable goes through its other values in turn.
        is_discrete = self.task.variables.is_discrete[changed]
        levels = self.task.variables.levels[changed[is_discrete]]
        shifts = np.where(
            levels > PATIENCE, values[is_discrete], (1 + sweeps[is_discrete] % (levels - 1)) / levels
        )
        values[is_discrete] = (genes[0, changed[is_discrete]].clip(max=1 - 1e-12) + shifts) % 1
        genes[rows, changed] = values
        genes[:, -2] = changed
        genes[:, -1] = np.where(self._best.violations > 0, -np.inf, self._best.losses[:, 0])
        if len(self._merged) and count:
            genes[0] = self.encode(self._merged[None])
            self._merged = np.empty(0)
        return genes

    def learn(self, members: Members) -> None:
        changed = members.genes[:, -2].astype(np.intp)
        self._fruitless += int(np.count_nonzero(changed >= 0))
        helped = (changed >= 0) & (members.violations == 0) & (members.losses[:, 0] < members.genes[:, -1])
        if self._keep_best(members) and helped.any():
            self._fruitless //= 2
            # The best change of a variable is written last.
            rows = np.flatnonzero(helped)[np.argsort(-members.losses[helped, 0])]
            merged = self._best.genes[0, :-2].copy()
            merged[changed[rows]] = members.genes[rows, changed[rows]]
            if (merged != self._best.genes[0, :-2]).any():
                self._merged = merged

    def _keep_best(self, members: Members) -> bool:
        row, best = members.best_row(), self._best
        old = (best.violations[0], best.losses[0, 0]) if best.size else (np.inf, -np.inf)
        if is_better := bool((members.violations[row], members.losses[row, 0]) < old):
            self._best = members.take(np.array([row]))
        return is_better
