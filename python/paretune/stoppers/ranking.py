"""What the built-in stoppers share: ranking a run among those that reached the same step."""

from abc import abstractmethod
from math import inf, isclose
from typing import Any

import numpy as np

from paretune.arguments import whole_number
from paretune.history import FAILED, PAUSED, STOPPED
from paretune.history.curves import UNALIGNED
from paretune.kernels.arrays import Floats
from paretune.stoppers.lengths import Lengths
from paretune.stoppers.rung import Rung, RungKey, is_within_share
from paretune.stoppers.scores import STEP_TOLERANCE, Scorer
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
    def rungs_between(self, number: int, low: float, high: float) -> list[RungKey]:
        """Return a trial's rungs above the step `low` and up to `high`, in order."""

    def start(self) -> None:
        self._lengths = Lengths(self.history, self.max_steps)
        # The steps between reports, in the runs that report least often. Default rungs are multiples of it.
        self._interval = 0.0
        self._observed_to: dict[int, float] = {}
        self._clear_rungs()

    def observe(self, number: int, step: float, metrics: dict[str, Any]) -> None:
        self._observed_to[number] = step
        self._enter(number, step, metrics)
        score = self._scorer.scores[number]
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
        self._catch_up()
        score = self._scorer.scores.get(number)
        if score is None or self._lengths.is_nearly_done(step):
            return Decision.CONTINUE
        if score.has_diverged:
            return Decision.STOP
        # At a step that may be the trial's last, the verdict waits for the next report.
        if self._lengths.is_usual_end(step):
            return Decision.CONTINUE
        key = score.rung
        is_due = score.rung_step == step or (
            score.rung_step == score.earlier_step and self._lengths.is_usual_end(score.earlier_step)
        )
        if key is None or not is_due or not self._is_judged(key) or self._passes(number, self._rungs[key]):
            return Decision.CONTINUE
        return Decision.PAUSE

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

    def _enter(self, number: int, step: float, metrics: dict[str, Any]) -> None:
        if number in self._scorer.scores and step <= self._scorer.scores[number].step:
            self._rewind(number, step)
        score = self._scorer.update(number, step, metrics)
        slack = STEP_TOLERANCE * abs(step)
        # Before its first report a run has no value.
        low = score.earlier_step + slack if score.reports > 1 else step - slack
        for key in self.rungs_between(number, low, step + slack):
            if key not in self._rungs:
                self._rungs[key] = Rung(self._scorer.width)
            self._rungs[key].add(number, score.at(key.step))
            self._changed.add(key)
            score.rung, score.rung_step = key, step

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

    @np.errstate(all="ignore")
    def _passes(self, number: int, rung: Rung) -> bool:
        if (row := rung.rows.get(number)) is None:
            return True
        numbers, scores = rung.entries()
        # A run that later failed must not keep out those that would have finished.
        states = self.history.states[numbers]
        is_rival = states != FAILED
        is_absent = np.isnan(scores)
        if is_absent.any():
            is_rival &= ~(is_absent & ~is_absent[row]).any(axis=1)
            lacking = zip(self.goal.objectives, is_absent[row], strict=False)
            self.warn_of_absent([name for name, absent in lacking if absent])
            # What this run has not reported decides nothing: it is the same for all.
            scores = np.where(is_absent[row], -np.inf, scores)
        if np.count_nonzero(is_rival) < len(scores):
            scores, states, row = scores[is_rival], states[is_rival], int(np.count_nonzero(is_rival[:row]))
        if len(scores) < self.min_trials:
            return True
        losses, misses = self._with_limits(scores)
        is_stopped = (states == STOPPED) | (states == PAUSED)
        is_stopped[row] = False
        return is_within_share(losses, misses, is_stopped, row, self._share, self.history.counted)

    def _with_limits(self, scores: Floats) -> tuple[Floats, Floats | None]:
        """Return the losses to rank by, and how far each run misses the limits that training will not meet.

        Early on, every run misses a limit such as a least accuracy. Ordering by that would keep only the
        fastest learners, so the distance to such limits counts as one more objective.
        """
        limits, first = self.goal.limits, len(self.goal.objectives)
        if not limits:
            return scores, None
        excesses = [limit.excess(limit.sign * scores[:, first + index]) for index, limit in enumerate(limits)]
        misses, is_approached = np.maximum(excesses, 0), self._scorer.approached_limits()
        losses = np.column_stack([scores[:, :first], misses[is_approached].sum(axis=0)])
        return losses, misses[~is_approached].sum(axis=0)

    def __repr__(self) -> str:
        shown = vars(self).keys() - {"history", "goal", "budget", "resumable"}
        arguments = (f"{name}={getattr(self, name)!r}" for name in sorted(shown) if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(arguments)})"
