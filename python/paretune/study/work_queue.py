"""A run as a pool sees it: pieces of work, each known by the number of its first trial."""

from collections import deque
from typing import Any

import numpy as np

from paretune.execution.messages import Raised
from paretune.history import Batch, Trial
from paretune.kernels.arrays import Indices
from paretune.study.run import Run


class TrialQueue:
    """Hands out single trials."""

    def __init__(self, run: Run) -> None:
        self._run = run
        #: The work that has been handed out and has not ended.
        self.pending: dict[int, Trial] = {}

    def take(self) -> tuple[int, Trial] | None:
        """Return the next piece of work, if there is one now."""
        while (trial := self._run.next_trial()) is not None:
            # A store hands a trial out again if this process has stalled; its first attempt is still on.
            if trial.number not in self.pending:
                self.pending[trial.number] = trial
                return trial.number, trial
        return None

    def returned(self, number: int, result: Any) -> None:
        self._run.returned(self.pending[number], result)
        del self.pending[number]

    def raised(self, number: int, failure: Raised) -> None:
        self._run.raised(self.pending[number], failure.error, failure.text)
        del self.pending[number]

    def retry(self, number: int) -> None:
        """Take back work whose worker has died."""
        self._run.manager.release([number])
        self._run.starts_left += 1
        del self.pending[number]

    def save(self, number: int, result: Any) -> None:
        """Record a result without telling the listeners, when the run is ending on an error."""
        self._run.manager.finish_one(number, result)

    def abandon(self) -> None:
        """Leave what has not ended to the next call."""
        self._run.manager.release(list(self.pending))


class BatchQueue:
    """Hands out each of the sampler's batches in as many parts as there are workers."""

    def __init__(self, run: Run, parts: int) -> None:
        self._run = run
        self._parts = parts
        self.pending: dict[int, Batch] = {}
        self._waiting: deque[Batch] = deque()

    def take(self) -> tuple[int, Batch] | None:
        while not self._waiting:
            if (batch := self._run.next_batch()) is None:
                return None
            numbers = batch.numbers[~np.isin(batch.numbers, self._numbers())]
            parts = np.array_split(numbers, self._parts)
            self._waiting.extend(Batch(batch.history, part) for part in parts if len(part))
        part = self._waiting.popleft()
        self.pending[part.numbers.item(0)] = part
        return part.numbers.item(0), part

    def returned(self, number: int, result: Any) -> None:
        self._run.batch_returned(self.pending[number], result)
        del self.pending[number]

    def raised(self, number: int, failure: Raised) -> None:
        self._run.batch_raised(self.pending[number], failure.error, failure.text)
        del self.pending[number]

    def retry(self, number: int) -> None:
        self._waiting.appendleft(self.pending.pop(number))

    def save(self, number: int, result: Any) -> None:
        self._run.manager.finish_many(self.pending[number].numbers, result)

    def abandon(self) -> None:
        self._run.manager.release(self._numbers(), is_batch=True)

    def _numbers(self) -> Indices:
        parts = (*self.pending.values(), *self._waiting)
        return np.concatenate([np.empty(0, dtype=np.int64), *(part.numbers for part in parts)])
