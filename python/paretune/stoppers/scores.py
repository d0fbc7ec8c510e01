"""What a run's reports amount to so far."""

from math import inf, nan
from typing import Any

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Mask

# So many reports of NaN in a row, after numbers, mean that a run has diverged for good.
DIVERGED_REPORTS = 2
# A limit counts as one that training approaches if runs move towards it this many times as often as away.
APPROACH_ODDS = 3


class Score:
    """A run's best loss so far in each objective, then its latest value of each limited metric.

    All are to be minimised. NaN stands for a metric that has not been reported as a number.
    """

    __slots__ = ("moved_limits", "nan_reports", "values")

    def __init__(self, width: int) -> None:
        self.values = [nan] * width
        #: How many of its latest reports in a row had NaN in place of an earlier number.
        self.nan_reports = 0
        self.moved_limits: tuple[int, ...] = ()

    @property
    def has_diverged(self) -> bool:
        return self.nan_reports >= DIVERGED_REPORTS


class Scorer:
    """Keeps each unfinished run's score, and learns which limits change with training."""

    def __init__(self, goal: Goal) -> None:
        self._objectives = list(zip(goal.objectives, goal.signs.tolist(), strict=True))
        self._limits = goal.limits
        self.width = len(goal.objectives) + len(goal.limits)
        self.scores: dict[int, Score] = {}
        # For each limit, how many runs' first change went towards it, and how many away.
        self._towards, self._away = np.zeros(len(goal.limits)), np.zeros(len(goal.limits))

    def update(self, number: int, step: int, metrics: dict[str, Any]) -> list[float]:
        """Add a report, and return the values to rank the run by. A NaN ranks it last."""
        if step == 1 or (score := self.scores.get(number)) is None:
            score = self.scores[number] = Score(self.width)
        values, has_nan, has_lost_number = score.values, False, False
        for index, (name, sign) in enumerate(self._objectives):
            if type(value := metrics.get(name)) is not float:
                continue
            if value != value:
                has_nan = True
                has_lost_number |= values[index] == values[index]
            elif not values[index] <= sign * value:
                values[index] = sign * value
        score.nan_reports = score.nan_reports + 1 if has_lost_number else 0
        if self._limits:
            self._update_limits(score, metrics)
        return [inf] * self.width if has_nan else values

    def approached_limits(self) -> Mask:
        """Tell which limits training closes in on, like one on accuracy and unlike one on a model's size."""
        return self._towards > APPROACH_ODDS * self._away

    def _update_limits(self, score: Score, metrics: dict[str, Any]) -> None:
        for index, limit in enumerate(self._limits):
            if type(value := metrics.get(limit.metric)) is not float:
                continue
            column = len(self._objectives) + index
            old, new = score.values[column], limit.sign * value if value == value else inf
            score.values[column] = new
            if index not in score.moved_limits and (new < old or new > old):
                (self._towards if new < old else self._away)[index] += 1
                score.moved_limits += (index,)
