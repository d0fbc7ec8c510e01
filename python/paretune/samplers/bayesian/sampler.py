"""The common course of the samplers that search by Gaussian processes."""

from abc import abstractmethod

import numpy as np

from paretune.arguments import whole_number
from paretune.kernels.arrays import Floats
from paretune.kernels.designs import latin_hypercube
from paretune.samplers.base.problem import Known
from paretune.samplers.base.sampler import Proposals, Sampler
from paretune.samplers.bayesian.model_fitter import ModelFitter
from paretune.samplers.bayesian.posterior import Posterior
from paretune.samplers.candidates.pools import CandidatePool, perturbed
from paretune.saved_state import State

MAX_INITIAL = 100_000
# Users expect good values in the middle of a range. The first trial lies this near it, and so do the others
# of a design of four. A larger design reaches further.
FIRST_REACH = 0.1
DESIGN_REACH = 0.3
# Trials that are stopped early are cheap, so the design then grows by this factor, over the whole space.
CHEAP_DESIGN_FACTOR = 2
# Steps are drawn evenly on a log scale between these shares of a range.
SHORTEST_STEP = 0.01
LONGEST_STEP = 0.5
# The rows of a larger lookup table are sampled.
MAX_TABLE_ROWS = 4000


class BayesianSampler(Sampler):
    """Spreads a few trials over the space, then proposes one at a time, the best by its posterior."""

    def __init__(self, *, initial: int = 4, known: Known = None) -> None:
        self.initial = whole_number(initial, "initial", 0, MAX_INITIAL)
        self.known = known

    def start(self) -> None:
        self._fitter = ModelFitter(self.problem)

    def propose(self, count: int) -> Proposals:
        problem = self.problem
        if problem.trial_count < self.initial:
            return Proposals(problem.space.decode(self._design(self.initial - problem.trial_count)))
        missing = CHEAP_DESIGN_FACTOR * self.initial - problem.trial_count
        if missing > 0 and problem.results().stopped.any():
            return Proposals(problem.space.decode(latin_hypercube(missing, len(problem.space), self.rng)))
        if (posterior := self._fitter.posterior()) is None:
            return Proposals(problem.untried.uniform(count, self.rng))
        pool, scores = self.search(posterior)
        return Proposals(pool.cells[[scores.argmax()]] if len(scores) else pool.cells)

    @abstractmethod
    def search(self, posterior: Posterior) -> tuple[CandidatePool, Floats]:
        """Return candidates and their scores, of which the highest wins; none if nothing is left."""

    def neighbours(self, centres: Floats, count: int, longest: float = LONGEST_STEP) -> Floats:
        """Return unit codes near `centres`, at all scales, and with from one to all settings moved."""
        space = self.problem.space
        scale, breadth = self.rng.random((2, count))
        return perturbed(
            space,
            centres[self.rng.integers(len(centres), size=count)],
            SHORTEST_STEP * (longest / SHORTEST_STEP) ** scale,
            float(len(space)) ** -breadth,
            self.rng,
            clip=True,
        )

    @property
    def batch_size(self) -> int:
        return 4

    def state(self) -> State:
        return self._fitter.state()

    def restore(self, state: State) -> None:
        self._fitter.restore(state)

    def _design(self, count: int) -> Floats:
        space = self.problem.space
        unit = latin_hypercube(count, len(space), self.rng)
        width = min(2 * DESIGN_REACH * max(self.initial / 4, 1) ** 0.5, 1)
        unit = np.where(space.is_choice, unit, 0.5 + width * (unit - 0.5))
        if not self.problem.trial_count:
            middle = 0.5 + self.rng.uniform(-FIRST_REACH, FIRST_REACH, len(space))
            unit[0] = np.where(space.is_choice, unit[0], middle)
        return unit
