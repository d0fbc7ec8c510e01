"""Elitist populations: the fittest of parents and children breed the next generation."""

import numpy as np

from paretune.evolution.members import Members, joined
from paretune.evolution.method import Generational
from paretune.evolution.survival import Survival
from paretune.evolution.task import Task
from paretune.evolution.variation import Variation
from paretune.kernels.arrays import Floats
from paretune.kernels.designs import latin_hypercube
from paretune.kernels.variation import take_from_both
from paretune.saved_state import Stateful

# The default population is SIZE_FACTOR * budget ** SIZE_EXPONENT: 16 for 1,000 trials, 250 for 100,000.
SIZE_FACTOR = 0.25
SIZE_EXPONENT = 0.6
MAX_DEFAULT_SIZE = 10_000
# A default population holds at most so many genes, which bounds the memory of a wide search.
MAX_DEFAULT_GENES = 2_000_000
# Where the caller's batches are larger than the default population, this share of one survives.
BATCH_SURVIVORS = 0.25
# Breeding starts once this share of a population has been evaluated.
DESIGN_SHARE = 0.75
NO_ROWS = np.empty(0, dtype=np.int64)


class Population(Stateful):
    """Parents in order of fitness, with the rules by which they breed and survive."""

    saved = ("parents", "_variation", "_survival")

    def __init__(self, variation: Variation, survival: Survival) -> None:
        self._variation = variation
        self._survival = survival
        self.parents = Members.none()

    def breed(self, count: int) -> Floats:
        return self._variation.children(self.parents.genes, count)

    def admit(self, children: Members, size: int) -> None:
        """Keep the `size` fittest of the parents and the children."""
        # Children stand first and so win ties, which lets the population cross a plateau.
        parents = self.parents if self.parents.size else children.take(NO_ROWS)
        results = map(np.concatenate, zip(children[1:], parents[1:], strict=True))
        # Survival reads no genes, and joining wide ones would cost more than the rest of this.
        everyone = Members(np.empty((children.size + parents.size, 0)), *results)
        fittest = self._survival.select(everyone, size)
        self._variation.credit(self.parents, children, fittest)
        genes = take_from_both(children.genes, parents.genes, fittest)
        self.parents = Members(genes, *everyone.take(fittest)[1:])


class Elitist(Generational):
    """A Latin hypercube, and then generations that the populations breed in equal parts.

    Args:
        task: The search.
        populations: Each has parents and rules of its own, and chooses among all the children.
        size: The number of parents, and of points in a generation. By default it follows the budget.
        min_size: The least default size.
        size_factor: A factor on the default size.
        overlaps: Whether a search that evaluates one point at a time learns after every half generation.
            That puts good children to use sooner, at twice the overhead.
    """

    saved = (*Generational.saved, "_populations", "_evaluated")

    def __init__(
        self,
        task: Task,
        populations: list[Population],
        size: int | None,
        *,
        min_size: int,
        size_factor: float = 1.0,
        overlaps: bool = False,
    ) -> None:
        super().__init__(task)
        self.width = len(task.variables) + 1
        self._populations = populations
        self._size = size
        self._min_size = min_size
        self._size_factor = size_factor * SIZE_FACTOR
        self._max_size = min(MAX_DEFAULT_SIZE, MAX_DEFAULT_GENES // self.width)
        self._overlaps = overlaps and size is None
        self._evaluated = 0

    @property
    def parents(self) -> Members:
        """The parents of all the populations."""
        return joined([population.parents for population in self._populations])

    def encode(self, unit: Floats) -> Floats:
        codes = np.where(np.isnan(unit), self.task.rng.random(unit.shape), unit)
        return np.column_stack([codes, np.zeros(len(unit))])

    def _capacity(self) -> int:
        if self._size is not None:
            return self._size
        plan = self.task.plan
        size: int = round(self._size_factor * plan.horizon**SIZE_EXPONENT)
        return max(self._min_size, plan.workers, min(size, self._max_size))

    def _generation_size(self) -> int:
        return self._capacity() // (2 if self._overlaps and not self.task.plan.vectorized else 1)

    def _update(self, generation: Members) -> None:
        self._evaluated += generation.size
        size = self._size or max(self._capacity(), int(BATCH_SURVIVORS * generation.size))
        for population in self._populations:
            population.admit(generation, size)

    def _sample(self, count: int) -> Floats:
        # The design goes on for as long as every point fails.
        populations = [population for population in self._populations if population.parents.size]
        if not populations or self._evaluated < DESIGN_SHARE * self._capacity():
            return self.encode(latin_hypercube(count, len(self.task.variables), self.task.rng))
        if len(populations) == 1:
            return populations[0].breed(count)
        counts = self.task.rng.multinomial(count, [1 / len(populations)] * len(populations)).tolist()
        return np.concatenate(
            [population.breed(n) for population, n in zip(populations, counts, strict=True)]
        )
