"""What a search method implements."""

import copy
import inspect
import re
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.samplers.base.observed import Results
from paretune.samplers.base.problem import Known, Problem
from paretune.saved_state import State
from paretune.space import Cells

#: A batch of about so many values spreads the cost of a call thinly, and still fits the cache.
BATCH_VALUES = 100_000


class Proposals(NamedTuple):
    """Settings to try, usually `space.decode(unit)`."""

    cells: Cells
    #: A row of the sampler's own per proposal, which comes back with its result.
    genes: Floats | None = None


class Sampler(ABC):
    """A search method. It minimises in the unit cube, and sees neither the study nor the storage.

    `__init__` only checks its arguments and keeps each under its own name. A study works on a
    `started` copy, so one sampler object can serve many studies.
    """

    _label: str
    problem: Problem
    #: The only source of randomness. Its state is saved with the sampler's.
    rng: "np.random.Generator"
    #: Metrics that a formula gives: each function takes a trial's params.
    known: Known = None
    #: Whether it runs out of proposals in any space.
    is_finite = False
    #: Whether it moves the ranges of the space, which a resumed study must then keep.
    moves_ranges = False

    def started(self, problem: Problem, rng: "np.random.Generator", state: State | None = None) -> Self:
        """Return a copy that searches `problem`, from the beginning or from a saved `state()`."""
        sampler = copy.copy(self)
        sampler.problem, sampler.rng = problem, rng
        sampler._label = repr(self)  # noqa: SLF001
        sampler.start()
        if state is not None:
            sampler.restore(state)
        return sampler

    def start(self) -> None:  # noqa: B027
        """Set up for `self.problem`. Its budget may still change, so read that when it is needed."""

    def observe(self, results: Results) -> None:  # noqa: B027
        """Learn from the trials that ended since the last proposal; never none.

        They come in any order and may be anyone's: hand-picked, imported, or another process's. A
        sampler that joins a study late gets all earlier results in one call. A trial comes once: one that
        pauses comes then, as if stopped, and only `problem.results()` has what it achieves later.
        """

    @property
    def observes(self) -> bool:
        """Whether `observe` does anything. If not, results are prepared only for `problem.results()`."""
        return type(self).observe is not Sampler.observe

    @abstractmethod
    def propose(self, count: int) -> Proposals:
        """Return about `count` proposals, without waiting for running trials.

        A surplus is queued, and the sampler is not called again until that is used up; a shortfall brings
        another call; none at all ends the search. A proposal that `problem.untried` rules out is replaced
        by one nearby.
        """

    def state(self) -> State:
        """Return, as numeric arrays, all that `problem.results()` and the arguments do not determine."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """Continue from `state()`, right after `start`. What it had observed is in `problem.results()`."""

    @property
    def batch_size(self) -> int:
        """How many trials a vectorised objective gets at a time."""
        return 16

    def describe(self) -> str:
        """Say, for the study's summary, which method is at work. It is asked after every proposal."""
        return self._label

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters.values()
        given = ((name, getattr(self, name, default), default) for name, default in map(_named, parameters))
        shown = (f"{name}={value!r}" for name, value, default in given if repr(value) != repr(default))
        # Without the addresses of functions, it is the same in every process.
        return re.sub(r" at 0x\w+", "", f"{type(self).__name__}({', '.join(shown)})")


def check_sampler(sampler: object) -> Sampler:
    """Return a `sampler=` argument, or refuse it."""
    if not isinstance(sampler, Sampler):
        raise TypeError(f"sampler must be a sampler such as paretune.samplers.Random(), not {sampler!r}")
    return sampler


def _named(parameter: inspect.Parameter) -> tuple[str, Any]:
    return parameter.name, parameter.default
