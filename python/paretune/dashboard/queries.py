"""Answers about all of a study's trials, kept up at the cost of what is new."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paretune.dashboard.columns import Column
from paretune.dashboard.counts import NO_ROWS, FinishedCursor
from paretune.dashboard.filters import Test
from paretune.dashboard.live import LiveStudy
from paretune.history import Goal
from paretune.kernels.arrays import Indices
from paretune.report.source import ReportData
from paretune.results.best import best_trial
from paretune.results.contenders import contenders_of
from paretune.results.front import front_of, within_limits


class Ranking:
    """The first `depth` trials that pass some tests, in the order of a column."""

    def __init__(
        self, study: LiveStudy, tests: Sequence[Test], column: Column, is_descending: bool, depth: int
    ) -> None:
        self._finished = FinishedCursor(study.columns)
        self._tests = tests
        self._column = column
        self._sign = -1 if is_descending else 1
        self._depth = depth
        self._first = NO_ROWS
        self._count = 0

    def of_all(self) -> tuple[Indices, int]:
        """Return those trials, and how many pass in all."""
        is_reset, new = self._finished.take()
        if is_reset:
            self._first, self._count = NO_ROWS, 0
        new, unfinished = self._passing(new), self._passing(self._finished.unfinished)
        self._first = self._ordered(np.append(self._first, new))
        self._count += len(new)
        return self._ordered(np.append(self._first, unfinished)), self._count + len(unfinished)

    def among(self, rows: Indices) -> tuple[Indices, int]:
        """Like `of_all`, for a group that trials also leave, such as the front."""
        rows = self._passing(rows)
        return self._ordered(rows), len(rows)

    def _passing(self, rows: Indices) -> Indices:
        for test in self._tests:
            rows = rows[test(rows)]
        return rows

    def _ordered(self, rows: Indices) -> Indices:
        """Trials without a value come last, and of equal ones the latest first."""
        return rows[np.lexsort((-rows, self._sign * self._column.read(rows).positions))[: self._depth]]


class LimitedFront:
    """The front under further limits."""

    def __init__(self, study: LiveStudy, at_most: dict[str, float], at_least: dict[str, float]) -> None:
        self._study = study
        self.goal: Goal = study.goal.tightened(at_most, at_least)
        #: Limits on the bad side of objectives only cut the front. Others can bring dominated trials onto it.
        self.is_cut = at_most.keys() <= {*study.goal.minimize} and at_least.keys() <= {*study.goal.maximize}
        self._finished = FinishedCursor(study.columns)
        self._numbers = NO_ROWS

    def narrowed(self, results: ReportData, best_in: str | None) -> ReportData:
        """Return the results under these limits, with the trial that `study.best` gives for them."""
        history, front = self._study.columns, self._front(results)
        best = best_trial(history, self.goal, front, best_in, None, None) if len(front) else None
        return replace(
            results, goal=self.goal, front=front, picks=results.picks._replace(best=best, lines=())
        )

    def _front(self, results: ReportData) -> Indices:
        history = self._study.columns
        if history.reruns:
            return front_of(self.goal, results.metrics, contenders_of(history, self.goal).rows)
        if self.is_cut:
            return within_limits(self.goal, history.metrics, results.front)
        is_reset, new = self._finished.take()
        rows = np.append(NO_ROWS if is_reset else self._numbers, history.with_result(new))
        self._numbers = front_of(self.goal, history.metrics, rows)
        return self._numbers
