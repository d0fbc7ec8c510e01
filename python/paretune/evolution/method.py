"""What a method implements, and the gathering of results into generations."""

import sys
from abc import ABC, abstractmethod

from paretune.evolution.members import ConstraintScales, Members, joined, members_of
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.saved_state import State, Stateful, nested, part


class Method(Stateful, ABC):
    """A search by ask and tell. It never waits for a result, and its state does not grow with their number.

    It deals in rows of genes, which hold a point and whatever the method wants back with its result.
    """

    #: The number of genes in a row.
    width: int

    def __init__(self, task: Task) -> None:
        self.task = task

    def ask(self, count: int | None = None) -> Floats:
        """Return the genes of `count` new points, or of `batch_size`."""
        return self.draw(self.batch_size if count is None else count)

    def tell(self, genes: Floats, losses: Floats, constraints: Floats | None = None) -> None:
        """Learn from results, which may come in any order and in any portions. The arrays may be kept.

        Results from before the first `ask` are a warm start.

        Args:
            genes: Rows from `ask` or from `encode`.
            losses: A column per objective. A row with NaN here or in `constraints` has failed.
            constraints: A column per constraint, which holds where its value is 0 or less.
        """
        self.task.plan.spent += len(genes)
        self.learn(members_of(genes, losses, constraints))

    def decode(self, genes: Floats) -> Floats:
        """Return the points in the unit cube that genes stand for, perhaps as a view of them."""
        return genes[:, : len(self.task.variables)]

    @abstractmethod
    def encode(self, unit: Floats) -> Floats:
        """Return genes for points that this method did not propose. NaN stands for any value."""

    def start_at(self, point: Floats) -> None:
        """Before the first `ask`, name a point in the unit cube that is believed to be good."""

    def note_record(self, best: Members) -> None:
        """Hear of the best result so far, which another method has found. Its genes are unit codes."""

    @property
    def capacity(self) -> int:
        """How many points can be drawn now."""
        return sys.maxsize

    @property
    def promise(self) -> float:
        """A factor on the method's share of a budget, by its own account of its chances."""
        return 1.0

    @property
    @abstractmethod
    def batch_size(self) -> int:
        """How many more results the method needs before it can take its next step; at least 1."""

    @abstractmethod
    def draw(self, count: int) -> Floats:
        """Return `count` rows of genes."""

    @abstractmethod
    def learn(self, members: Members) -> None:
        """Take in any number of results."""


class Generational(Method):
    """A method that learns whenever a generation's worth of results is in."""

    saved: tuple[str, ...] = ("_has_drawn", "_scales")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._has_drawn = False
        self._scales = ConstraintScales()
        self._waiting: list[Members] = []
        self._waiting_count = 0

    @abstractmethod
    def _generation_size(self) -> int:
        """Return how many results make the present generation."""

    @abstractmethod
    def _sample(self, count: int) -> Floats:
        """Return `count` rows of genes."""

    @abstractmethod
    def _update(self, generation: Members) -> None:
        """Take in a generation, which may be of any size."""

    @property
    def batch_size(self) -> int:
        return max(self._generation_size() - self._waiting_count * self._has_drawn, 1)

    def draw(self, count: int) -> Floats:
        if not self._has_drawn and self._waiting:
            self._take_in_waiting()
        self._has_drawn = True
        return self._sample(count)

    def learn(self, members: Members) -> None:
        self._waiting.append(members)
        self._waiting_count += members.size
        if self._waiting_count >= self._generation_size():
            self._take_in_waiting()

    def _take_in_waiting(self) -> None:
        generation = self._scales.applied(joined(self._waiting))
        self._waiting = []
        self._waiting_count = 0
        self._update(generation)

    def state(self) -> State:
        return super().state() | nested("waiting", joined(self._waiting)._asdict())

    def restore(self, state: State) -> None:
        super().restore(state)
        waiting = Members(**part("waiting", state))
        self._waiting = [waiting] if waiting.size else []
        self._waiting_count = waiting.size
