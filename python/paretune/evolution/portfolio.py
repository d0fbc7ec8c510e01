"""Several methods that share the budget of one objective. The one with the best result gets most of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.method import Method
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.saved_state import Stateful

# A loss must be lower by this share to count as progress, or to take the lead from another method.
MIN_GAIN = 1e-10
# A lead lapses when the leader goes without progress for this many evaluations per variable, and for as many
# as it had spent before.
LEAD_EVALUATIONS = 500
FOREIGN = -1


class Share(NamedTuple):
    """A method's weight in the division of the budget."""

    behind: float
    leading: float

    def towards(self, other: "Share", part: float) -> "Share":
        """Return the weights that lie `part` of the way to `other`."""
        return Share(*(own + part * (theirs - own) for own, theirs in zip(self, other, strict=True)))


class Entry(Stateful):
    """A method of a portfolio, and how it has done."""

    saved = ("method", "credit", "batch", "violation", "loss", "spent", "improved_at")

    def __init__(self, method: Method, share: Share) -> None:
        self.method = method
        self.share = share
        #: The evaluations that its share has earned, less those that it has drawn.
        self.credit = 0.0
        #: How many points it drew last.
        self.batch = 1
        #: Its best result.
        self.violation = self.loss = np.inf
        #: How many results it has had, now and at its latest progress.
        self.spent = self.improved_at = 0

    def is_passed_by(self, violation: float, loss: float) -> bool:
        if violation != self.violation:
            return violation < self.violation
        return loss + MIN_GAIN * abs(loss) < self.loss


class Portfolio(Method):
    """Gives each batch to the method that is furthest behind its share, of those that are ready.

    A row of genes is a method's own, padded, and then the method's number. Points from elsewhere hold unit
    codes, and every method learns from them.
    """

    saved = ("_entries", "_leader")

    def __init__(self, task: Task, entries: Sequence[Entry]) -> None:
        super().__init__(task)
        self._entries = list(entries)
        self.width = max(entry.method.width for entry in entries) + 1
        self._leader = 0
        self._patience = LEAD_EVALUATIONS * len(task.variables)

    def start_at(self, point: Floats) -> None:
        for entry in self._entries:
            entry.method.start_at(point)

    def encode(self, unit: Floats) -> Floats:
        return self._padded(unit, FOREIGN)

    def decode(self, genes: Floats) -> Floats:
        if not self.task.variables.is_choice.any():
            return super().decode(genes)
        unit = super().decode(genes).copy()
        for number, entry in enumerate(self._entries):
            is_own = genes[:, -1] == number
            unit[is_own] = entry.method.decode(genes[is_own, : entry.method.width])
        return unit

    @property
    def batch_size(self) -> int:
        return self._entries[self._next()[0]].method.batch_size

    def ask(self, count: int | None = None) -> Floats:
        return self._turn(None) if count is None else self.draw(count)

    def draw(self, count: int) -> Floats:
        parts = [self._turn(count)]
        while count := count - len(parts[-1]):
            parts.append(self._turn(count))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _turn(self, limit: int | None) -> Floats:
        """Draw from the next method: its own batch, or up to `limit` points."""
        number, weights = self._next()
        chosen = self._entries[number]
        method = chosen.method
        count = method.batch_size if limit is None else min(limit, method.capacity)
        rate = count / sum(weights)
        for entry, weight in zip(self._entries, weights, strict=True):
            entry.credit += rate * weight
        chosen.credit -= count
        chosen.batch = count
        return self._padded(method.draw(count), number)

    def learn(self, members: Members) -> None:
        numbers = members.genes[:, -1]
        distinct = set(numbers.tolist())
        for number in sorted(map(int, distinct)):
            own = members if len(distinct) == 1 else members.where(numbers == number)
            if number == FOREIGN:
                unit = super().decode(own.genes)
                for entry in self._entries:
                    entry.method.learn(own._replace(genes=entry.method.encode(unit)))
            else:
                self._learn_own(number, own)

    def _learn_own(self, number: int, members: Members) -> None:
        entry = self._entries[number]
        members = members._replace(genes=np.ascontiguousarray(members.genes[:, : entry.method.width]))
        entry.spent += members.size
        row = members.best_row()
        violation, loss = members.violations.item(row), members.losses.item(row, 0)
        if entry.is_passed_by(violation, loss):
            if self._entries[self._leader].is_passed_by(violation, loss):
                self._leader = number
                best = members.take(np.array([row]))
                point = entry.method.decode(best.genes)
                for other in self._entries:
                    if other is not entry:
                        other.method.note_record(best._replace(genes=point))
            entry.violation, entry.loss = violation, loss
            entry.improved_at = entry.spent
        entry.method.learn(members)

    def _next(self) -> tuple[int, list[float]]:
        """Return the method that will be the first to have earned another batch, and all the weights."""
        weights, first = [], (np.inf, 0)
        for number, entry in enumerate(self._entries):
            weight = 0.0
            if entry.method.capacity:
                is_leading = number == self._leader and (
                    entry.spent - entry.improved_at <= max(entry.improved_at, self._patience)
                )
                weight = (entry.share.leading if is_leading else entry.share.behind) * entry.method.promise
                first = min(first, ((entry.batch - entry.credit) / weight, number))
            weights.append(weight)
        return first[1], weights

    def _padded(self, genes: Floats, number: int) -> Floats:
        padded = np.zeros((len(genes), self.width))
        padded[:, : genes.shape[1]] = genes
        padded[:, -1] = number
        return padded
