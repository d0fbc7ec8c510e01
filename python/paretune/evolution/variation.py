"""Variation: how the parents of an elitist population get their children.

A row of genes is a unit code per variable, then the number of the operator that bred it, or 0 if none did.
"""

import math

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.fitness import leads_over
from paretune.kernels.variation import OPERATORS, breed
from paretune.saved_state import Stateful

# The operators' record fades over this many evaluations, or this many generations if that is longer.
MEMORY_EVALUATIONS = 500
MEMORY_GENERATIONS = 5
# The share of the children that each operator gets whatever its record.
LEAST_SHARE = 0.03
# Crossover's share grows by this much over so many generations. The record undervalues it, since it polishes
# a front that is already covered, by gains that are small.
POLISH_SHARE = 0.2
POLISH_GENERATIONS = 50
# After so many generations only every second one is scored, which takes a good part of its time.
CREDITED_GENERATIONS = 30
# This share of the children has one gene drawn anew, which brings back a basin that all parents have lost.
RESET_SHARE = 0.15


class Variation(Stateful):
    """Simulated binary crossover, then polynomial mutation of `mutations` genes of a child on average."""

    def __init__(self, task: Task, mutations: float, resets: float = 0.0) -> None:
        self._task = task
        self._resets = resets
        self._mutations = mutations

    def children(self, parents: Floats, count: int) -> Floats:
        """Return `count` children of `parents`, which stand in order of fitness."""
        variables = self._task.variables
        seed = self._task.rng.bit_generator.random_raw()
        shares = self._shares(len(parents))
        return breed(
            parents, variables.levels, variables.is_choice, shares, self._mutations, self._resets, count, seed
        )

    def credit(self, parents: Members, children: Members, fittest: Indices) -> None:
        """Take note of the survivors, which are rows of the children followed by the parents."""

    def _shares(self, population: int) -> list[float]:
        return [1.0]


class AdaptiveVariation(Variation):
    """Six operators, of which those whose children gain most are used most."""

    saved = ("_gains", "_uses", "_generations")

    def __init__(self, task: Task, mutations: float) -> None:
        super().__init__(task, mutations, RESET_SHARE)
        # By operator, the fading sums of the children's gains and of their number.
        self._gains = np.zeros(1 + OPERATORS)
        self._uses = np.zeros(1 + OPERATORS)
        self._generations = 0

    def credit(self, parents: Members, children: Members, fittest: Indices) -> None:
        """Reward how far survivors pass their parents: survival alone would favour timid steps."""
        self._generations += 1
        if not parents.size or (self._generations > CREDITED_GENERATIONS and self._generations % 2):
            return
        survivors = fittest[fittest < children.size]
        rivals = parents.losses
        if np.count_nonzero(parents.violations):
            rivals = rivals[parents.violations <= 0]
            survivors = survivors[children.violations[survivors] <= 0]
        gains = leads_over(rivals, children.losses.take(survivors, 0))
        if total := gains.sum():
            operators = children.genes[:, -1].astype(np.intp)
            count = len(operators)
            fading = math.exp(-min(count / MEMORY_EVALUATIONS, 1 / MEMORY_GENERATIONS))
            gained = np.bincount(operators[survivors], gains, 1 + OPERATORS)
            self._gains = fading * self._gains + count / total * gained
            self._uses = fading * self._uses + np.bincount(operators, minlength=1 + OPERATORS)

    def _shares(self, population: int) -> list[float]:
        records = zip(self._gains.tolist()[1:], self._uses.tolist()[1:], strict=True)
        merits = [((gains + 1) / (uses + 1)) ** 2 for gains, uses in records]
        polish = POLISH_SHARE * min(self._task.plan.spent / (POLISH_GENERATIONS * population), 1)
        scale = (1 - OPERATORS * LEAST_SHARE - polish) / sum(merits)
        shares = [LEAST_SHARE + scale * merit for merit in merits]
        shares[0] += polish
        return shares
