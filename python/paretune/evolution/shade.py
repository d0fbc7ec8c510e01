"""Differential evolution with a memory of the rates that succeeded: SHADE (Tanabe and Fukunaga, 2013).

A child competes with its own parent alone, which keeps many basins alive. Low crossover rates solve rugged
problems whose variables are nearly separable, where CMA-ES is weak.
"""

import numpy as np

from paretune.evolution.members import Members, joined
from paretune.evolution.method import Generational
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.kernels.designs import latin_hypercube

FIRST_SIZE = 24
# A population that has converged is followed by a larger one, up to so many members and genes.
GROWTH = 2
MAX_SIZE = 1000
MAX_GENES = 1_000_000
MEMORY = 6
FIRST_SCALE = 0.5
FIRST_CROSSOVER = 0.3
RATE_SPREAD = 0.1
# A child is pulled towards one of this best share of the population.
LEADER_SHARE = 0.2
# A population has converged when its losses agree to this share, or after so many generations with no gain.
TOLERANCE = 1e-12
PATIENCE = 60


class SHADE(Generational):
    """A row of genes is a point, then its parent's row (or -1), its scale factor and its crossover rate."""

    saved = (*Generational.saved, "_parents", "_archive", "_memory", "_size", "_next", "_stalled")

    def __init__(self, task: Task, size: int | None = None) -> None:
        super().__init__(task)
        self.width = len(task.variables) + 3
        self._max_size = size or max(min(MAX_SIZE, MAX_GENES // self.width), FIRST_SIZE)
        self._begin(size or FIRST_SIZE)

    def _begin(self, size: int) -> None:
        self._size = size
        self._parents = Members.none()
        # Parents that were replaced, as a source of differences.
        self._archive = np.empty((0, len(self.task.variables)))
        # Rows of a mean scale factor and a mean crossover rate, the oldest first.
        self._memory = np.tile([FIRST_SCALE, FIRST_CROSSOVER], (MEMORY, 1))
        self._next = 0
        self._stalled = 0

    def encode(self, unit: Floats) -> Floats:
        codes = np.where(np.isnan(unit), self.task.rng.random(unit.shape), unit)
        return np.column_stack([codes, np.full((len(unit), 3), -1.0)])

    def _generation_size(self) -> int:
        return max(self._size, self.task.plan.workers)

    def _sample(self, count: int) -> Floats:
        rng, parents, width = self.task.rng, self._parents, len(self.task.variables)
        if parents.size < self._size:
            return self.encode(latin_hypercube(count, width, rng))
        points = parents.genes[:, :width]
        rows = np.arange(self._next, self._next + count) % parents.size
        self._next = (self._next + count) % parents.size
        pool = np.concatenate([points, self._archive])
        ranges = [MEMORY, max(LEADER_SHARE * parents.size, 2), parents.size, len(pool), width]
        slots, leaders, firsts, seconds, certain = (rng.random((count, 5)) * ranges).astype(np.intp).T
        scales = np.abs(self._memory[slots, 0] + RATE_SPREAD * rng.standard_cauchy(count))
        scales = np.minimum(scales, 1)
        rates = np.minimum(np.maximum(rng.normal(self._memory[slots, 1], RATE_SPREAD), 0), 1)
        own = points[rows]
        steps = points[parents.order()[leaders]] - own + points[firsts] - pool[seconds]
        is_crossed = rng.random((count, width)) < rates[:, None]
        is_crossed[np.arange(count), certain] = True
        children = own + steps * scales[:, None] * is_crossed
        # A step past a bound goes half the way to it.
        inside = np.minimum(np.maximum(children, 0), 1)
        return np.column_stack(
            [np.where(inside == children, children, (inside + own) / 2), rows, scales, rates]
        )

    def _update(self, generation: Members) -> None:
        if self._parents.size < self._size:
            everyone = joined([self._parents, generation.where(generation.violations < np.inf)])
            self._parents = everyone.take(everyone.order()[: self._size]) if everyone.size else everyone
            return
        self._replace_parents(generation)
        parents = self._parents
        losses = parents.losses[:, 0]
        lowest, highest = float(losses.min()), float(losses.max())
        is_converged = highest - lowest <= TOLERANCE * abs(lowest) and not parents.violations.any()
        if is_converged or self._stalled > PATIENCE:
            self._begin(min(GROWTH * self._size, self._max_size))

    def _replace_parents(self, children: Members) -> None:
        parents = self._parents
        # A point from elsewhere challenges the worst parent.
        rows = children.genes[:, -3].astype(np.intp)
        if rows.min() < 0:
            rows[rows < 0] = parents.order()[-1]
        rows %= parents.size
        old, new = parents.violations[rows], children.violations
        with np.errstate(all="ignore"):
            gains = np.where(old == new, parents.losses[rows, 0] - children.losses[:, 0], old - new)
        winners = np.flatnonzero(gains >= 0)
        # Of several children of one parent, the best is written last.
        winners = winners[children.take(winners).order()[::-1]] if children.size > parents.size else winners
        replaced = rows[winners]
        self._archive = np.concatenate([self._archive, parents.genes[replaced, :-3]])[-parents.size :]
        for column, values in zip(parents, children, strict=True):
            column[replaced] = values[winners]
        self._stalled += 1
        if len(improved := np.flatnonzero((gains > 0) & (children.genes[:, -1] >= 0))):
            self._stalled = 0
            weights = np.minimum(gains[improved], 1e300)
            weights /= weights.max()
            scales, rates = children.genes[improved, -2:].T
            self._memory[:-1] = self._memory[1:]
            self._memory[-1] = weights @ scales**2 / (weights @ scales), weights @ rates / weights.sum()
