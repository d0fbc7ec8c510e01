"""How many steps a study's trials take when they are left to finish."""

from collections import Counter

from paretune.history import COMPLETE, History

# This close to the end, a trial that is stopped saves little and loses its result.
NEARLY_DONE = 0.75
# A step at which this share of the complete trials ended is one that others will end at too.
USUAL_END = 0.2


class Lengths:
    """A generator does not say which epoch is its last, so this is learned from those that finish."""

    def __init__(self, history: History, max_steps: int | None) -> None:
        self._history, self._max_steps = history, max_steps
        self._ends: Counter[int] = Counter()
        self._count = self._total = self._position = 0
        #: The most steps that a trial takes; 0 while that is unknown.
        self.longest = max_steps or 0
        #: Each value that `longest` has been raised to.
        self.records: list[int] = []

    @property
    def mean(self) -> float:
        """The steps that a trial takes on average; 0 while that is unknown."""
        return self._total / self._count if self._count else self.longest

    def catch_up(self) -> list[int]:
        """Take in the trials that have ended since the last call, and return their numbers."""
        history = self._history
        if self._position == history.finished:
            return []
        ended: list[int] = history.order[self._position : history.finished].tolist()
        self._position += len(ended)
        for number in ended:
            if number in history.curves and history.states[number] == COMPLETE:
                steps = len(history.curves[number])
                self._ends[steps] += 1
                self._count, self._total = self._count + 1, self._total + steps
                if steps > self.longest and self._max_steps is None:
                    self.longest = steps
                    self.records.append(steps)
        return ended

    def is_nearly_done(self, step: int) -> bool:
        """Tell whether even the longest trials have little left after `step`."""
        return NEARLY_DONE * self.longest < step <= self.longest

    def is_usual_end(self, step: int) -> bool:
        """Tell whether many trials end at `step`, as when the number of epochs is itself tuned."""
        return self._ends[step] > 1 and self._ends[step] >= USUAL_END * self._count
