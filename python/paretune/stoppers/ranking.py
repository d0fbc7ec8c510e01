"""What the built-in stoppers share: ranking a run among those that reached the same step."""

from abc import abstractmethod
from math import inf, isclose
from typing import Any

import numpy as np

from paretune.arguments import whole_number
from paretune.history import FAILED
from paretune.history.curves import UNALIGNED
from paretune.kernels.arrays import Floats, Indices
from paretune.stoppers.lengths import Lengths
from paretune.stoppers.rung import Rung, RungKey, is_within_share
from paretune.stoppers.scores import STEP_TOLERANCE, Score, Scorer
from paretune.stoppers.stopper import Decision, Stopper, step_argument

# The very first reports say more about how fast a run starts than about where it ends. By default judging
# begins at this report, sooner in short runs, and later in very long ones.
WARM_STEP = 3
SHORT_RUN = 9
WARM_SHARE = 0.01
# The rungs are drawn up anew when reports turn out this many times further apart, or runs this much longer.
REPLAN_FACTOR = 1.5
# So many of a rung's best paused runs are tried for a place there.
MAX_CONTENDERS = 8
# A report that leaps over more rungs than this leaves the others out.
MAX_RUNGS_AT_ONCE = 8


class RankingStopper(Stopper):
    """Lets a run pass a rung if it is among the best `share` there. Subclasses say where the rungs are.

    A run reaches a rung with its first report at or past that step, and is ranked by its value at the step
    itself. One that does not pass is paused if the study is resumable, and resumed if it passes later.
    """

    def __init__(
        self, share: float, min_trials: int, first_step: float | None, max_steps: int | None
    ) -> None:
        self._share = share
        self.min_trials = whole_number(min_trials, "min_trials", 1)
        self.first_step = step_argument(first_step, "first_step")
        self.max_steps = None if max_steps is None else whole_number(max_steps, "max_steps", 1)

    @abstractmethod
    def rung_after(self, number: int, step: float) -> RungKey:
        """Return a trial's first rung above a step; one at infinity if there is none."""

    def start(self) -> None:
        self._lengths = Lengths(self.history, self.max_steps)
        # The steps between reports, in the runs that report least often. Default rungs are multiples of it.
        self._interval = 0.0
        self._observed_to: dict[int, float] = {}
        self._clear_rungs()

    def observe(self, number: int, step: float, metrics: dict[str, Any]) -> None:
        self._observed_to[number] = step
        score = self._enter(number, step, metrics)
        if score.reports == 2 and (interval := step - score.earlier_step) >= REPLAN_FACTOR * self._interval:
            is_changed = not isclose(interval, self.interval)
            self._interval = interval
            if is_changed:
                self._replan()

    @property
    def interval(self) -> float:
        return self._interval or 1.0

    def may_continue(self, number: int, step: float, metrics: dict[str, Any]) -> bool:
        return self.decide(number, step, metrics) is Decision.CONTINUE

    def decide(self, number: int, step: float, metrics: dict[str, Any]) -> Decision:
        score = self._scorer.scores.get(number)
        if score is None or not (
            score.nan_reports or self._lengths.is_behind or score.rung_step >= score.earlier_step
        ):
            return Decision.CONTINUE
        # That may move the rungs, and replace the score.
        self._catch_up()
        score, lengths = self._scorer.scores.get(number), self._lengths
        if score is None or lengths.is_nearly_done(step):
            return Decision.CONTINUE
        if score.has_diverged:
            return Decision.STOP
        key = score.rung
        # At a step that may be the trial's last, the verdict waits for the next report.
        is_due = score.rung_step == step or (
            score.rung_step == score.earlier_step and lengths.is_usual_end(score.rung_step)
        )
        if key is None or not is_due or not self._is_judged(key) or lengths.is_usual_end(step):
            return Decision.CONTINUE
        return Decision.CONTINUE if self._passes(number, self._rungs[key]) else Decision.PAUSE

    def next_to_resume(self, may_start: bool) -> int | None:
        """Return a paused run that has come to be among the best at its rung, the furthest first."""
        self._catch_up()
        for key in sorted(self._changed, reverse=True):
            rung = self._rungs[key]
            paused = [
                number for number in self.history.paused & rung.rows.keys() if self._rests_at(number, key)
            ]
            for number in rung.leaders(paused)[:MAX_CONTENDERS]:
                if self._passes(number, rung):
                    return number
            self._changed.remove(key)
        return None

    def _rests_at(self, number: int, key: RungKey) -> bool:
        return number in self._scorer.scores and self._scorer.scores[number].rung == key

    def _enter(self, number: int, step: float, metrics: dict[str, Any]) -> Score:
        if (score := self._scorer.scores.get(number)) is not None and step <= score.step:
            self._rewind(number, step)
        score = self._scorer.update(number, step, metrics)
        slack = STEP_TOLERANCE * abs(step)
        # Before its first report a run has no value, so it enters no earlier rung.
        key, entered = score.next_rung or self.rung_after(number, step - slack), 0
        while key.step <= step + slack:
            if key not in self._rungs:
                self._rungs[key] = Rung(self._scorer.width)
            self._rungs[key].add(number, score.at(key.step))
            self._changed.add(key)
            score.rung, score.rung_step = key, step
            entered += 1
            key = self.rung_after(
                number, max(key.step + slack, step - slack if entered >= MAX_RUNGS_AT_ONCE else -inf)
            )
        score.next_rung = key
        return score

    def _rewind(self, number: int, step: float) -> None:
        """Take back a run's reports from `step` on. It is being run again, and may not get as far."""
        del self._scorer.scores[number]
        for rung in self._rungs.values():
            rung.withdraw(number)
        curves = self.history.curves
        for row in curves.rows_of(number).tolist():
            if curves.steps[row] < step:
                self._enter(number, curves.steps.item(row), curves.metrics.row(row))

    def _clear_rungs(self) -> None:
        self._scorer = Scorer(self.goal)
        self._rungs: dict[RungKey, Rung] = {}
        # The rungs at which a paused run may have come to pass.
        self._changed: set[RungKey] = set()

    def _replan(self) -> None:
        """Enter the reports that have been observed again, since the rungs have moved."""
        curves, unfinished = self.history.curves, self._scorer.scores.keys()
        self._clear_rungs()
        for row in range(curves.count):
            number, step = curves.trials.item(row), curves.steps.item(row)
            was_observed = step <= self._observed_to.get(number, -inf) and curves.step_kinds[row] != UNALIGNED
            if was_observed and curves.is_current(row):
                self._enter(number, step, curves.metrics.row(row))
        self._scorer.scores = {n: score for n, score in self._scorer.scores.items() if n in unfinished}

    def _catch_up(self) -> None:
        for number in self._lengths.catch_up():
            if (score := self._scorer.scores.get(number)) is None:
                continue
            if score.rung is not None:
                self._changed.add(score.rung)
            if number not in self.history.interim:
                del self._scorer.scores[number]

    def _is_judged(self, key: RungKey) -> bool:
        if self.first_step is not None:
            return key.step >= self.first_step
        if 0 < self._lengths.longest < SHORT_RUN * self.interval * (1 - STEP_TOLERANCE):
            return True
        return key.step >= max(
            WARM_STEP * self.interval * (1 - STEP_TOLERANCE), WARM_SHARE * self._lengths.mean
        )

    def _passes(self, number: int, rung: Rung) -> bool:
        if (row := rung.rows.get(number)) is None:
            return True
        numbers, scores = rung.entries()
        if self.history.errors or rung.has_gaps:
            numbers, scores, row = self._rivals(numbers, scores, row)
        if len(scores) < self.min_trials:
            return True
        losses, misses = self._with_limits(scores) if self.goal.limits else (scores, None)
        return is_within_share(self.history, numbers, losses, misses, row, self._share)

    def _rivals(self, numbers: Indices, scores: Floats, row: int) -> tuple[Indices, Floats, int]:
        """Leave out the runs that lack what this one has reported, and those that have failed since."""
        is_absent = np.isnan(scores)
        lacking = zip(self.goal.objectives, is_absent[row], strict=False)
        self.warn_of_absent([name for name, absent in lacking if absent])
        is_rival = (self.history.states[numbers] != FAILED) & ~(is_absent & ~is_absent[row]).any(axis=1)
        # What this run has not reported decides nothing: it is the same for all.
        scores = np.where(is_absent[row], -np.inf, scores)
        return numbers[is_rival], scores[is_rival], int(np.count_nonzero(is_rival[:row]))

    @np.errstate(all="ignore")
    def _with_limits(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the losses to rank by, and how far each run misses the limits that training will not meet.

        Early on, every run misses a limit such as a least accuracy. Ordering by that would keep only the
        fastest learners, so the distance to such limits counts as one more objective.
        """
        limits, first = self.goal.limits, len(self.goal.objectives)
        excesses = [limit.excess(limit.sign * scores[:, first + index]) for index, limit in enumerate(limits)]
        misses, is_approached = np.maximum(excesses, 0), self._scorer.approached_limits()
        losses = np.column_stack([scores[:, :first], misses[is_approached].sum(axis=0)])
        return losses, misses[~is_approached].sum(axis=0)

    def __repr__(self) -> str:
        shown = vars(self).keys() - {"history", "goal", "budget", "resumable"}
        arguments = (f"{name}={getattr(self, name)!r}" for name in sorted(shown) if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(arguments)})"
