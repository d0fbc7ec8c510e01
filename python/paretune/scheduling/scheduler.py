"""The scheduler: a sampler and a stopper, within a budget."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import time
from typing import NamedTuple

import numpy as np

from paretune.errors import ExhaustedError
from paretune.history import History
from paretune.history.budget import Budget
from paretune.history.costs import CostTracker
from paretune.history.events import Repeated, Started
from paretune.kernels.arrays import Indices
from paretune.samplers import Sampler
from paretune.scheduling.finalists import Finalists
from paretune.scheduling.proposals import ProposalQueue
from paretune.scheduling.stopping import StopperRunner
from paretune.space import Cells
from paretune.stoppers import Stopper

# Ten trials that cost 0.1 use up a budget of 1, although their floats add up to less.
COST_TOLERANCE = 1e-9
RERUN_BATCH = 4


class Start(NamedTuple):
    """Start so many new trials."""

    trials: int


class Resume(NamedTuple):
    """Go on with a paused trial."""

    number: int


class Scheduler:
    """Answers "what next?" and "go on?".

    `next` and `stopping.state_after` run the sampler and the stopper, which may be slow or the user's own,
    so the store must not be locked then. `start` only takes what `next` has prepared.
    """

    def __init__(
        self,
        history: History,
        sampler: Sampler,
        stopper: Stopper | None = None,
        *,
        resumable: bool = False,
        seed: int | None = None,
        candidates: Cells | None = None,
        repeats: bool = False,
    ) -> None:
        self.history = history
        self.resumable = resumable
        # Readers hold this list and not the scheduler, since a cycle would keep a dropped study in memory.
        self._budget = budget = [Budget()]
        self.costs = CostTracker(history)
        #: While this is set, only reruns start.
        self.finalists: Finalists | None = None
        self._reruns: list[int] = []
        self.stopping = (
            None if stopper is None else StopperRunner(history, stopper, lambda: budget[0], resumable)
        )
        self.proposals = ProposalQueue(
            history,
            sampler,
            lambda: budget[0],
            seed=seed,
            candidates=candidates,
            repeats=repeats,
            max_steps=None if stopper is None else stopper.max_steps,
        )

    @property
    def budget(self) -> Budget:
        """What the sampler and the stopper are told. The limits that hold are passed to each call."""
        return self._budget[0]

    @budget.setter
    def budget(self, budget: Budget) -> None:
        self._budget[0] = budget

    @contextmanager
    def following(self, budget: Budget) -> Iterator[None]:
        """Tell the sampler and the stopper, for the length of a call, how the study is being run."""
        previous = self.budget
        self.budget = budget
        if budget.vectorized and budget.trials:
            self.history.reserve(budget.trials)
        try:
            yield
        finally:
            self.budget = replace(previous, vectorized=False)

    def next(self, count: int | None, limits: Budget) -> Start | Resume | None:
        """Choose up to `count` trials, or as many as suit the sampler; None if `limits` allow no more.

        Raises `ExhaustedError` if there is nothing left to try or to resume.
        """
        if not (affordable := self._affordable(limits)):
            return None
        room = min(affordable, self._trials_left(limits))
        # Underflow is routine in the models, whatever the program has told NumPy.
        with np.errstate(all="ignore"):
            if self.finalists is not None:
                self._reruns = self.finalists.choose(int(min(count or RERUN_BATCH, room)))
                return Start(len(self._reruns)) if self._reruns else None
            if (resume := self._resume(count, may_start=room > 0)) is not None or room <= 0:
                return resume
            try:
                return self._prepare(count, room)
            except ExhaustedError:
                if (resume := self._resume(count, may_start=False)) is None:
                    raise
                return resume

    def start(self, count: int, limits: Budget) -> Indices:
        """Start up to `count` prepared trials; none if other processes have taken their place meanwhile."""
        history, first = self.history, self.history.count
        count = int(min(count, self._affordable(limits), self._trials_left(limits)))
        if count <= 0:
            return np.empty(0, dtype=np.int64)
        if self.finalists is not None:
            originals = np.array(self._reruns[:count])
            times = np.full(len(originals), time())
            history.apply(Started(first, history.cells[originals], times, history.dequeued, False))
            history.apply(Repeated(np.arange(first, history.count), originals))
        elif rows := history.enqueued[history.dequeued : history.dequeued + count]:
            cells = np.concatenate(rows)
            may_be_outside = not history.space.contains(cells).all()
            history.apply(
                Started(
                    first, cells, np.full(len(rows), time()), history.dequeued + len(rows), may_be_outside
                )
            )
        elif count == 1 and not history.paused:
            # While no trial is paused the next choices are known, so single asks can skip the scheduler.
            self.proposals.stage()
            if first < history.staged_end:
                history.start_staged()
        elif len(cells := self._unstaged()[:count]):
            history.apply(Started(first, cells, np.full(len(cells), time()), history.dequeued, False))
            self.proposals.mark_started()
        return np.arange(first, history.count)

    def is_spent(self, limits: Budget) -> bool:
        """Tell whether `limits` let no trial start or resume."""
        return not self._affordable(limits) or (
            self._trials_left(limits) <= 0 and self.next(1, limits) is None
        )

    def _unstaged(self) -> Cells:
        self.history.unstage()
        return self.proposals.ready()

    def _prepare(self, count: int | None, room: float) -> Start:
        history = self.history
        wanted = int(min(count or self.proposals.batch_size(), room))
        if history.dequeued == len(history.enqueued):
            self.proposals.fill(wanted)
        return Start(wanted)

    def _resume(self, count: int | None, *, may_start: bool) -> Resume | None:
        paused = self.history.paused
        if not (paused and self.resumable and count == 1):
            return None
        number = min(paused) if self.stopping is None else self.stopping.next_to_resume(may_start)
        return None if number is None else Resume(number)

    def _trials_left(self, limits: Budget) -> float:
        return math.inf if limits.trials is None else limits.trials - self.history.counted

    def _affordable(self, limits: Budget) -> float:
        """Return how many more trials the cost allows. Running trials count at the usual cost, or more."""
        if limits.cost is None:
            return math.inf
        left = limits.cost * (1 - COST_TOLERANCE) - self.costs.committed()
        if left <= 0:
            return 0
        # Until a trial has shown what one costs, a batch of any size might be too much.
        usual = self.costs.usual_cost()
        return math.ceil(min(left / usual, 2**62)) if usual else 1
