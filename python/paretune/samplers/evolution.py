"""Elitist populations: the fittest of parents and children breed the next generation."""

from typing import ClassVar

import numpy as np

from paretune._core.evolution import breed
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.fitness import fitness_order, leads_over
from paretune.samplers.base import Proposals, State
from paretune.samplers.base.sampler import nested, part
from paretune.samplers.candidates.designs import latin_hypercube
from paretune.samplers.generations import Generational, Members, joined

# The default population is SIZE_FACTOR * budget ** SIZE_EXPONENT: 16 for 1,000 trials, 250 for 100,000.
SIZE_FACTOR = 0.25
SIZE_EXPONENT = 0.6
MAX_DEFAULT_SIZE = 10_000
# Where the caller's batches are larger than the default population, this share of one survives.
BATCH_SURVIVORS = 0.25
# Breeding starts once this share of a population has been evaluated.
DESIGN_SHARE = 0.75

OPERATORS = 6
LABELS = 1 + OPERATORS
# The operators' record fades over this many trials, or this many generations if that is longer.
MEMORY_TRIALS = 500
MEMORY_GENERATIONS = 5
# The share of the children that each operator gets whatever its record.
LEAST_SHARE = 0.03
# Crossover's grows by this much over so many generations. The record undervalues it, since it polishes a
# front that is already covered, by gains that are small.
POLISH_SHARE = 0.35
POLISH_GENERATIONS = 50


class Elitist(Generational):
    """A population in order of fitness. A row of genes is a unit code per setting, then a label.

    The label is 1 + the operator that bred the row, or 0 if none did.
    """

    #: Whether a front is ordered by crowding distance.
    _crowding: ClassVar[bool]
    #: The mean number of genes of a child that mutate.
    _mutations: ClassVar[float]
    #: The least default population.
    _min_size: ClassVar[int]

    def start(self) -> None:
        super().start()
        width, objectives = len(self.problem.space), self.problem.objective_count
        self._parents = Members(np.empty((0, width + 1)), np.empty((0, objectives)), np.empty(0))

    def _shares(self) -> list[float]:
        """Return the probability of each operator. The first is simulated binary crossover."""
        return [1.0]

    def _credit(self, children: Members, survivors: Indices) -> None:
        """Take note of which children survive, before they join the parents."""

    def _capacity(self) -> int:
        """Return the number of parents."""
        if self.population is not None:
            return self.population
        budget = self.problem.budget
        size = SIZE_FACTOR * (budget.trials or 2 * self.problem.trial_count) ** SIZE_EXPONENT
        return max(self._min_size, budget.workers, min(round(size), MAX_DEFAULT_SIZE))

    def _size(self) -> int:
        return self._capacity()

    def _genes_for(self, unit: Floats) -> Floats:
        codes = np.where(np.isnan(unit), self.rng.random(unit.shape), unit)
        return np.column_stack([codes, np.zeros(len(unit))])

    def _learn(self, generation: Members) -> None:
        size = self.population or max(self._capacity(), int(BATCH_SURVIVORS * len(generation.genes)))
        # Children stand first and so win ties, which lets the population cross a plateau.
        everyone = joined([generation, self._parents])
        fittest = fitness_order(everyone.losses, everyone.violations, crowding=self._crowding, count=size)
        fittest = fittest[everyone.violations[fittest] < np.inf]
        self._credit(generation, fittest[fittest < len(generation.genes)])
        self._parents = everyone.take(fittest)

    def _draw(self, count: int) -> Proposals:
        space, parents = self.problem.space, self._parents.genes
        # A design comes first, and goes on for as long as every trial fails.
        if not len(parents) or self.problem.position < DESIGN_SHARE * self._capacity():
            genes = self._genes_for(latin_hypercube(count, len(space), self.rng))
        else:
            seed = self.rng.bit_generator.random_raw()
            genes = breed(
                parents, space.levels, space.is_choice, self._shares(), self._mutations, count, seed
            )
        return Proposals(space.decode(genes[:, :-1]), genes)

    def state(self) -> State:
        return {**super().state(), **nested("parents", self._parents._asdict())}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._parents = Members(**part("parents", state))


class NSGA2(Elitist):
    """NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002): survival by front and crowding distance.

    Children come from binary tournaments, simulated binary crossover and polynomial mutation.
    `population` is the number of parents, and of trials in a generation; by default it follows the budget.
    """

    _crowding = True
    _mutations = 1.0
    _min_size = 8


class ParetoDE(Elitist):
    """Differential evolution that selects by hypervolume, and learns which of six operators pay.

    It covers wide, curved and broken fronts of up to ten objectives. `population` is the number of
    parents, and of trials in a generation; by default it follows the budget.
    """

    _crowding = False
    _mutations = 0.2
    _min_size = 12

    def start(self) -> None:
        super().start()
        # By label, the fading sums of the children's gains and of their number.
        self._record = np.zeros((2, LABELS))

    def _size(self) -> int:
        # Half generations put good children to use sooner, at twice the overhead.
        return (
            self._capacity() if self.problem.budget.vectorized or self.population else self._capacity() // 2
        )

    def _shares(self) -> list[float]:
        merits = [((gains + 1) / (uses + 1)) ** 2 for gains, uses in self._record.T[1:].tolist()]
        polish = POLISH_SHARE * min(self.problem.trial_count / (POLISH_GENERATIONS * self._capacity()), 1)
        scale = (1 - OPERATORS * LEAST_SHARE - polish) / sum(merits)
        shares = [LEAST_SHARE + scale * merit for merit in merits]
        shares[0] += polish
        return shares

    def _credit(self, children: Members, survivors: Indices) -> None:
        """Reward how far survivors pass their parents: survival alone would favour timid steps."""
        parents, labels = self._parents, children.genes[:, -1].astype(np.int64)
        survivors = survivors[children.violations[survivors] <= 0]
        gains = leads_over(parents.losses[parents.violations <= 0], children.losses[survivors])
        if total := gains.sum():
            self._record *= np.exp(-min(len(labels) / MEMORY_TRIALS, 1 / MEMORY_GENERATIONS))
            self._record[0] += np.bincount(labels[survivors], gains * (len(labels) / total), LABELS)
            self._record[1] += np.bincount(labels, minlength=LABELS)

    def state(self) -> State:
        return {**super().state(), "record": self._record.copy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._record = state["record"].copy()
