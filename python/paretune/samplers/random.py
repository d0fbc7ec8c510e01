"""Random search, and its space-filling relatives."""

import warnings
from typing import Any, Literal, get_args

import numpy as np

from paretune.arguments import suggestion
from paretune.kernels.arrays import Floats
from paretune.kernels.designs import latin_hypercube
from paretune.samplers.base import Proposals, Sampler, State
from paretune.samplers.base.sampler import BATCH_VALUES

Design = Literal["uniform", "sobol", "latin"]

# Single asks are served from a block of about this many values, drawn ahead.
BLOCK_VALUES = 16_384
FIRST_BLOCK = 32


class Random(Sampler):
    """Draws every setting independently, evenly on its own scale.

    Args:
        design: "sobol" follows a scrambled Sobol sequence instead, and "latin" a Latin hypercube over the
            budget. Both cover the space more evenly.
    """

    def __init__(self, design: Design = "uniform") -> None:
        if design not in get_args(Design):
            raise ValueError(f"design cannot be {design!r}; {suggestion(design, get_args(Design))}")
        self.design = design

    def start(self) -> None:
        self._scramble = int(self.rng.integers(2**63)) if self.design == "sobol" else 0
        self._drawn = 0
        self._sobol: Any = None

    def propose(self, count: int) -> Proposals:
        problem = self.problem
        width = len(problem.space)
        count = max(count, min(max(problem.trial_count, FIRST_BLOCK), BLOCK_VALUES // width))
        if self.design == "uniform":
            return Proposals(problem.untried.uniform(count, self.rng))
        if self.design == "sobol":
            return Proposals(problem.space.decode(self._next_sobol(count)))
        if (left := (problem.budget.trials or 0) - problem.trial_count) > 0:
            count = min(left, max(count, 10 * BATCH_VALUES // width))
        return Proposals(problem.space.decode(latin_hypercube(count, width, self.rng)))

    @property
    def batch_size(self) -> int:
        return BATCH_VALUES // len(self.problem.space)

    def state(self) -> State:
        return {"sobol": np.array([self._scramble, self._drawn])}

    def restore(self, state: State) -> None:
        self._scramble, self._drawn = state["sobol"].tolist()

    def _next_sobol(self, count: int) -> Floats:
        if self._sobol is None:
            from scipy.stats.qmc import Sobol

            # SciPy calls this argument `rng` only from 1.15 on.
            self._sobol = Sobol(len(self.problem.space), seed=np.random.default_rng(self._scramble))
            if self._drawn:
                self._sobol.fast_forward(self._drawn)
        self._drawn += count
        # SciPy warns unless the first draw is a power of two, but the sequence goes on across draws.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return np.asarray(self._sobol.random(count))
