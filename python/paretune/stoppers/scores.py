"""What a run's reports amount to so far."""

from math import inf, isfinite, nan
from typing import Any

import numpy as np

from paretune.history import Goal
from paretune.kernels.arrays import Mask
from paretune.stoppers.rung import RungKey

# So many reports of NaN in a row, after numbers, mean that a run has diverged for good.
DIVERGED_REPORTS = 2
# A limit counts as one that training approaches if runs move towards it this many times as often as away.
APPROACH_ODDS = 3
# Steps such as 0.1 + 0.2 and 0.3 are the same.
STEP_TOLERANCE = 1e-9


class Score:
    """A run's latest loss in each objective, then its latest value of each limited metric.

    All are to be minimised. NaN stands for a metric that has not been reported as a number.
    """

    def __init__(self, width: int) -> None:
        self.values = [nan] * width
        #: How many of its latest reports in a row had NaN in place of an earlier number.
        self.nan_reports = 0
        self.moved_limits: tuple[int, ...] = ()
        #: What to rank it by at its latest report and at the one before. A NaN in a report ranks it last.
        self.ranked = self.earlier = self.values
        self.step = self.earlier_step = -inf
        self.reports = 0
        #: The last rung that it has reached, and the step of the report that reached it.
        self.rung: RungKey | None = None
        self.rung_step = nan
        self.next_rung: RungKey | None = None

    def at(self, step: float) -> list[float]:
        """Return what to rank it by at a step since the report before the latest, by a straight line."""
        share = (self.step - step) / (self.step - self.earlier_step)
        if share < STEP_TOLERANCE:
            return self.ranked
        pairs = zip(self.ranked, self.earlier, strict=True)
        return [new + share * (old - new) if isfinite(old - new) else new for new, old in pairs]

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

    def update(self, number: int, step: float, metrics: dict[str, Any]) -> Score:
        """Add a report after the run's last, and return its score."""
        if (score := self.scores.get(number)) is None:
            score = self.scores[number] = Score(self.width)
        values = score.values = score.values.copy()
        has_nan = has_lost_number = False
        for index, (name, sign) in enumerate(self._objectives):
            if type(value := metrics.get(name)) is not float:
                continue
            if value != value:
                has_nan = True
                has_lost_number |= values[index] == values[index]
            else:
                values[index] = sign * value
        score.nan_reports = score.nan_reports + 1 if has_lost_number else 0
        if self._limits:
            self._update_limits(score, metrics)
        score.earlier, score.ranked = score.ranked, [inf] * self.width if has_nan else values
        score.earlier_step, score.step = score.step, step
        score.reports += 1
        return score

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
