"""What the built-in stoppers share: ranking a run among those that reached the same step."""

import logging
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any

import numpy as np

from paretune.arguments import whole_number
from paretune.history import FAILED, STOPPED
from paretune.kernels.arrays import Floats
from paretune.stoppers.lengths import Lengths
from paretune.stoppers.rung import Rung, is_within_share
from paretune.stoppers.scores import Scorer
from paretune.stoppers.stopper import Stopper

# The very first reports say more about how fast a run starts than about where it ends. By default judging
# begins at this step, sooner in short runs, and later in very long ones.
WARM_STEP = 3
SHORT_RUN = 9
WARM_SHARE = 0.01

logger = logging.getLogger("paretune")


class RankingStopper(Stopper):
    """Lets a run pass a rung if it is among the best `share` there. Subclasses say where the rungs are."""

    def __init__(self, share: float, min_trials: int, first_step: int | None, max_steps: int | None) -> None:
        self._share = share
        self.min_trials = whole_number(min_trials, "min_trials", 1)
        self.first_step = None if first_step is None else whole_number(first_step, "first_step", 1)
        self.max_steps = None if max_steps is None else whole_number(max_steps, "max_steps", 1)

    @abstractmethod
    def rung_at(self, number: int, step: int) -> Hashable | None:
        """Return the name of the rung that a trial reaches at a step, if there is one."""

    def start(self) -> None:
        self._scorer, self._lengths = Scorer(self.goal), Lengths(self.history, self.max_steps)
        self._rungs: dict[Hashable, Rung] = {}
        self._has_warned = False

    def observe(self, number: int, step: int, metrics: dict[str, Any]) -> None:
        if step == 1 and number in self._scorer.scores:
            # The trial is being run again, and may not get as far as it did.
            for rung in self._rungs.values():
                rung.withdraw(number)
        score = self._scorer.update(number, step, metrics)
        if (name := self.rung_at(number, step)) is not None:
            if name not in self._rungs:
                self._rungs[name] = Rung(len(score))
            self._rungs[name].add(number, score)

    def may_continue(self, number: int, step: int, metrics: dict[str, Any]) -> bool:
        self._catch_up()
        if self._lengths.is_nearly_done(step):
            return True
        if number in self._scorer.scores and self._scorer.scores[number].has_diverged:
            return False
        # At a step that may be the trial's last, the verdict waits for the next report.
        is_usual_end = self._lengths.is_usual_end
        if is_usual_end(step):
            return True
        name = self.rung_at(number, step)
        if name is None and is_usual_end(step - 1):
            step -= 1
            name = self.rung_at(number, step)
        return (
            name not in self._rungs or step < self._first_judged() or self._passes(number, self._rungs[name])
        )

    def _catch_up(self) -> None:
        for number in self._lengths.catch_up():
            self._scorer.scores.pop(number, None)

    def _first_judged(self) -> float:
        if self.first_step is not None:
            return self.first_step
        if 0 < self._lengths.longest < SHORT_RUN:
            return 1
        return max(WARM_STEP, WARM_SHARE * self._lengths.mean)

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
            self._warn_of_absent(is_absent[row].tolist())
            # What this run has not reported decides nothing: it is the same for all.
            scores = np.where(is_absent[row], -np.inf, scores)
        if np.count_nonzero(is_rival) < len(scores):
            scores, states, row = scores[is_rival], states[is_rival], int(np.count_nonzero(is_rival[:row]))
        if len(scores) < self.min_trials:
            return True
        losses, misses = self._with_limits(scores)
        return is_within_share(losses, misses, states == STOPPED, row, self._share, self.history.count)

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

    def _warn_of_absent(self, is_absent: list[bool]) -> None:
        names = [name for name, absent in zip(self.goal.objectives, is_absent, strict=False) if absent]
        if names and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "the reports lack %s, so %s judges trials without it and may stop some that belong on the "
                "front; put it in the reports, if only as an estimate",
                " and ".join(map(repr, names)),
                type(self).__name__,
            )

    def __repr__(self) -> str:
        shown = vars(self).keys() - {"history", "goal"}
        arguments = (f"{name}={getattr(self, name)!r}" for name in sorted(shown) if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(arguments)})"
