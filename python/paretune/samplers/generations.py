"""What population methods share: results that come in any order, gathered into generations."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from paretune.arguments import whole_number
from paretune.kernels.arrays import Floats, Indices
from paretune.samplers.base import Proposals, Results, Sampler, State
from paretune.samplers.base.sampler import nested, part

MAX_POPULATION = 1_000_000


class Members(NamedTuple):
    """Evaluated points, a row each."""

    genes: Floats
    losses: Floats
    violations: Floats

    def take(self, rows: Indices) -> "Members":
        return Members(*(column.take(rows, axis=0) for column in self))


def joined(parts: list[Members]) -> Members:
    """Return the members of all the parts, in order."""
    return parts[0] if len(parts) == 1 else Members(*map(np.concatenate, zip(*parts, strict=True)))


class Generational(Sampler):
    """A sampler that learns whenever a generation's worth of results is in, and never waits for one."""

    def __init__(self, population: int | None = None) -> None:
        self.population = (
            None if population is None else whole_number(population, "population", 2, MAX_POPULATION)
        )

    @abstractmethod
    def _size(self) -> int:
        """Return how many results make the present generation."""

    @abstractmethod
    def _genes_for(self, unit: Floats) -> Floats:
        """Return genes for settings that this sampler did not propose."""

    @abstractmethod
    def _learn(self, generation: Members) -> None:
        """Take in a generation, which may be of any size."""

    @abstractmethod
    def _draw(self, count: int) -> Proposals:
        """Return `count` proposals with their genes."""

    def start(self) -> None:
        self._waiting: list[Members] = []
        self._waiting_count = 0
        self._has_proposed = False

    def observe(self, results: Results) -> None:
        if results.genes is None:
            genes = self._genes_for(results.unit)
        elif (is_foreign := np.isnan(results.genes[:, 0])).any():
            genes = results.genes.copy()
            genes[is_foreign] = self._genes_for(results.unit[is_foreign])
        else:
            genes = results.genes
        self._waiting.append(Members(genes, self.problem.final_losses(results), results.violations))
        self._waiting_count += len(results)

    def propose(self, count: int) -> Proposals:
        # Results from before the first proposal are a warm start, however few they are.
        if self._waiting_count >= (self._size() if self._has_proposed else 1):
            generation, self._waiting, self._waiting_count = joined(self._waiting), [], 0
            self._learn(generation)
        self._has_proposed = True
        running = self.problem.trial_count - self.problem.position
        return self._draw(max(count, self._size() - self._waiting_count - running))

    @property
    def batch_size(self) -> int:
        return self._size()

    def state(self) -> State:
        waiting = nested("waiting", joined(self._waiting)._asdict()) if self._waiting else {}
        return {"has_proposed": np.array(self._has_proposed), **waiting}

    def restore(self, state: State) -> None:
        self._has_proposed = bool(state["has_proposed"])
        if waiting := part("waiting", state):
            self._waiting, self._waiting_count = [Members(**waiting)], len(waiting["genes"])
