"""How long a study's trials are when they are left to finish."""

from collections import Counter

from paretune.history import COMPLETE, Cursor, TrialColumns
from paretune.history.curves import UNALIGNED

# This close to the end, a trial that is stopped saves little and loses its result.
NEARLY_DONE = 0.75
# A step at which this share of the complete trials ended is one that others will end at too.
USUAL_END = 0.2


class Lengths:
    """A generator does not say which epoch is its last, so this is learned from those that finish."""

    def __init__(self, history: TrialColumns, max_steps: float | None) -> None:
        self._history = history
        self._max_steps = max_steps
        self._cursor = Cursor(history)
        self._forget()

    @property
    def mean(self) -> float:
        """The last step of a trial on average; 0 while that is unknown."""
        return self._total / self._count if self._count else self.longest

    @property
    def is_behind(self) -> bool:
        """Whether a trial has paused or finished since `catch_up`."""
        return self._cursor.has_outcomes

    def catch_up(self) -> list[int]:
        """Take in the trials that have paused or finished since the last call, and return their numbers."""
        if not self.is_behind:
            return []
        history, curves = self._history, self._history.curves
        with self._cursor as changes:
            if changes.is_reset:
                self._forget()
            numbers: list[int] = changes.with_outcome().tolist()
            for number in numbers:
                if history.states[number] == COMPLETE and curves.step_kind(number) not in (None, UNALIGNED):
                    self._add(curves.last_step(number))
        return numbers

    def is_nearly_done(self, step: float) -> bool:
        """Tell whether even the longest trials have little left after `step`."""
        return NEARLY_DONE * self.longest < step <= self.longest

    def is_usual_end(self, step: float) -> bool:
        """Tell whether many trials end at `step`, as when the number of epochs is itself tuned."""
        ends = self._ends.get(step, 0)
        return ends > 1 and ends >= USUAL_END * self._count

    def _forget(self) -> None:
        self._ends: Counter[float] = Counter()
        self._count = 0
        self._total = 0.0
        #: The last step of the longest trials; 0 while that is unknown.
        self.longest: float = self._max_steps or 0
        #: Each value that `longest` has been raised to.
        self.records: list[float] = []

    def _add(self, last_step: float) -> None:
        self._ends[last_step] += 1
        self._count += 1
        self._total += last_step
        if last_step > self.longest and self._max_steps is None:
            self.longest = last_step
            self.records.append(last_step)
