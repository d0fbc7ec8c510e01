"""What pages need of a study's finished trials, in a fixed size and at the cost of what is new."""

from collections import Counter

import numpy as np

from paretune.dashboard.counts import NO_ROWS, FinishedCursor
from paretune.history import COMPLETE, FAILED, STOPPED, TrialColumns
from paretune.kernels.arrays import Floats, Indices
from paretune.report.variables import text_of
from paretune.report.view import spread
from paretune.results.front import front_of, within_limits

SAMPLE = 1_000
LATEST = 50
MAX_RECORDS = 400
# Each span of trials that is searched for records is this much longer than all before it.
SPAN_GROWTH = 0.25
MAX_KINDS_OF_ERROR = 1_000
MAX_EXTRAS = 30


class RunningSummary:
    def __init__(self, history: TrialColumns) -> None:
        self._history = history
        self._finished = FinishedCursor(history)
        self._forget()

    def update(self) -> None:
        history = self._history
        is_reset, new = self._finished.take()
        if is_reset:
            self._forget()
        if not len(new):
            return
        states = history.states[new]
        for number in new[states == FAILED].tolist():
            line = error_line(history, number)
            if line in self.errors or len(self.errors) < MAX_KINDS_OF_ERROR:
                self.errors[line] += 1
        for number in new.tolist() if history.metrics.extras else ():
            if len(self.extras) < MAX_EXTRAS:
                self.extras |= dict.fromkeys(history.metrics.extras.get(number, ()))
        self._add_to_sample(new[(states == COMPLETE) | (states == STOPPED)])
        if len(eligible := within_limits(history.goal, history.metrics, history.with_result(new))):
            self._add_records(eligible)

    def sample(self, count: int = SAMPLE) -> Indices:
        """Return up to `count` complete and stopped trials at random, and the latest. Few change at once."""
        return np.union1d(self._sample[:count], self.latest)

    def milestones(self) -> Indices:
        """Return trials that were once on the front, and the worst, which fix the hypervolume's reference."""
        return np.union1d(self._records, self._worst)

    def _forget(self) -> None:
        #: How many trials have failed with each first line of an error.
        self.errors: Counter[str] = Counter()
        #: The metrics that have no column of numbers, such as texts.
        self.extras: dict[str, None] = {}
        self.latest = self._sample = self._records = self._leaders = self._worst = NO_ROWS
        self._priorities: Floats = np.empty(0)
        self._rng = np.random.default_rng(0)
        self._searched = 0

    def _add_to_sample(self, new: Indices) -> None:
        priorities = np.append(self._priorities, self._rng.random(len(new)))
        kept = np.argpartition(priorities, SAMPLE)[:SAMPLE] if len(priorities) > SAMPLE else slice(None)
        numbers, priorities = np.append(self._sample, new)[kept], priorities[kept]
        order = priorities.argsort()
        self._sample, self._priorities = numbers[order], priorities[order]
        self.latest = np.append(self.latest, new[-LATEST:])[-LATEST:]

    def _add_records(self, eligible: Indices) -> None:
        goal, metrics = self._history.goal, self._history.metrics
        candidates = np.append(self._worst, eligible)
        losses = goal.losses(metrics, candidates)
        self._worst = candidates[np.where(np.isfinite(losses), losses, -np.inf).argmax(axis=0)]
        while len(eligible):
            span, eligible = np.split(eligible, [int(SPAN_GROWTH * self._searched) + 1])
            front = front_of(goal, metrics, np.append(self._leaders, span))
            self._leaders = spread(front, MAX_RECORDS // 2)
            self._records = np.append(self._records, spread(front[np.isin(front, span)], MAX_RECORDS // 20))
            self._searched += len(span)
        if len(self._records) > MAX_RECORDS:
            self._records = spread(self._records, MAX_RECORDS * 3 // 4)


def error_line(history: TrialColumns, number: int) -> str:
    """Return the start of a trial's error, by which alike errors are grouped; "" if it has none."""
    return text_of(history.errors.get(number, "").partition("\n")[0])
