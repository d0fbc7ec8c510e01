"""Local searches one after another: from the best point known, and from random points."""

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.method import Method
from paretune.evolution.sqp import SQP
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats

# With no better guess, the first descent starts this close to the middle. Not at it, which may be a saddle.
FIRST_SPREAD = 0.1
# With discrete variables, this share of the descents starts next to the best point instead of at random.
NEIGHBOUR_SHARE = 0.75
# The search needs a budget of this many gradients.
MIN_GRADIENTS = 8
# A descent that ends within this share of the best loss has found nothing new.
SAME_LOSS = 1e-7
# The first descent runs almost alone, for at most so many gradients and this share of the budget.
FIRST_EAGERNESS = 1000
FIRST_GRADIENTS = 300
FIRST_SHARE = 0.3
# The weight of a descent that holds the record, relative to that of the others.
EAGERNESS = 6
# The share fades once the descents have cost this many gradients since their latest record.
FADING_GRADIENTS = 1000


class Multistart(Method):
    """A member of a portfolio. It cannot draw while it waits for results, so it does not search alone."""

    saved = (
        *("_sqp", "_start", "_violation", "_loss", "_descents", "_futile", "_idle_cost"),
        *("_best", "_has_record", "_has_gained", "_is_polishing"),
    )

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._sqp = SQP(task)
        self.width = self._sqp.width
        self._gradient_cost = int(task.variables.is_continuous.sum()) + 1
        # The point at which the next descent starts, if not at random.
        self._start = np.empty(0)
        # The best result of any method.
        self._best = np.empty(0)
        self._violation = self._loss = np.inf
        self._descents = 0
        # The descents that failed or found the record again, and the evaluations since the latest record.
        self._futile = self._idle_cost = 0
        self._has_record = self._has_gained = self._is_polishing = False

    def start_at(self, point: Floats) -> None:
        if not len(self._start):
            self._start = np.nan_to_num(point, nan=0.5)

    def encode(self, unit: Floats) -> Floats:
        return np.column_stack([np.nan_to_num(unit, nan=0.5), np.full(len(unit), -1.0)])

    def note_record(self, best: Members) -> None:
        if self._is_record(best, 0):
            self._start = self._best
            self._has_record = False

    @property
    def capacity(self) -> int:
        ready = self._sqp.batch_size
        if self._sqp.is_idle and self.task.plan.horizon >= MIN_GRADIENTS * self._gradient_cost:
            self._begin()
            ready = self._sqp.batch_size
        return ready

    @property
    def batch_size(self) -> int:
        return max(self.capacity, 1)

    @property
    def promise(self) -> float:
        cost = self._gradient_cost
        if self._descents == 1 and self.task.plan.spent < min(
            FIRST_GRADIENTS * cost, FIRST_SHARE * self.task.plan.horizon
        ):
            return FIRST_EAGERNESS
        if self._has_record and self._has_gained:
            return EAGERNESS
        fruitful = (1 - self._futile / (1 + self._descents)) ** 2
        return fruitful * (
            EAGERNESS if self._is_polishing else 1 / (1 + self._idle_cost / (FADING_GRADIENTS * cost))
        )

    def draw(self, count: int) -> Floats:
        return self._sqp.draw(count)

    def learn(self, members: Members) -> None:
        row = members.best_row()
        if members.genes[0, -1] < 0:
            self.note_record(members.take(np.array([row])))
            return
        self._idle_cost += members.size
        before = self._loss
        if self._is_record(members, row):
            self._has_record = True
            self._start = np.empty(0)
            if self._sqp.iterations and before - self._loss > SAME_LOSS * abs(self._loss):
                self._idle_cost = 0
                self._has_gained = True
        was_idle = self._sqp.is_idle
        self._sqp.learn(members)
        if self._sqp.is_idle and not was_idle:
            is_same = abs(members.losses.item(row, 0) - self._loss) <= SAME_LOSS * max(abs(self._loss), 1e-3)
            self._futile += (is_same and not self._has_gained) or not self._sqp.iterations

    def _is_record(self, members: Members, row: int) -> bool:
        result = members.violations.item(row), members.losses.item(row, 0)
        if is_record := result[0] < np.inf and result < (self._violation, self._loss):
            self._violation, self._loss = result
            self._best = members.genes[row, : self.width - 1].copy()
            self._sqp.record = np.inf if self._violation else self._loss
        return is_record

    def _begin(self) -> None:
        start = self._start
        self._is_polishing = bool(len(start))
        if not len(start):
            start = self._new_start()
        self._sqp.begin(start)
        self._start = np.empty(0)
        self._descents += 1
        self._has_record = self._has_gained = False

    def _new_start(self) -> Floats:
        variables, rng = self.task.variables, self.task.rng
        discrete = np.flatnonzero(variables.is_discrete)
        if not (len(discrete) and len(self._best)) or rng.random() > NEIGHBOUR_SHARE:
            spread = 0.5 if self._descents else FIRST_SPREAD
            return rng.uniform(0.5 - spread, 0.5 + spread, len(variables))
        # A step of an integer often pays only once the continuous variables have followed it.
        start = self._best.copy()
        moved = rng.choice(discrete, rng.integers(1, 3))
        steps = rng.choice([-1, 1], len(moved)) / variables.levels[moved]
        start[moved] += np.where(np.abs(start[moved] + steps - 0.5) <= 0.5, steps, -steps)
        return start
