"""Hyperband: successive halving from several first steps, in case early reports mislead."""

import math
from bisect import bisect_right
from itertools import accumulate, count

from paretune.arguments import whole_number
from paretune.stoppers.ranking import REPLAN_FACTOR, WARM_STEP, RankingStopper
from paretune.stoppers.rung import RungKey

GOLDEN_SECTION = (math.sqrt(5) - 1) / 2
# The first two reports say too little to be judged, unless they are at least this share of a run.
MIN_EARLY_SHARE = 0.05


class Hyperband(RankingStopper):
    """Deals the trials out to brackets of asynchronous halving that start at different steps.

    For runs of R reports and s = s_max = floor(log_η R) down to 0, a bracket takes
    ceil(η^s (s_max + 1)/(s + 1)) of each round's trials, and judges them at floor(R/η^s), ..., floor(R/η).
    The last bracket stops nothing. Within a bracket, runs are ranked as by `Halving`. No run is judged at
    its first or second report if that is under a twentieth of a run.

    Args:
        max_steps: The last step of a whole run. By default it is learned from the trials that complete,
            and none is stopped before.
        eta: η, the factor by which the runs are thinned out.
        min_trials: No run is stopped at a step that fewer runs of its bracket have reached.
    """

    def __init__(self, *, max_steps: int | None = None, eta: int = 3, min_trials: int = 2) -> None:
        self.eta = whole_number(eta, "eta", 2)
        super().__init__(1 / self.eta, min_trials, None, max_steps)

    def brackets(self, max_steps: int) -> list[tuple[int, int]]:
        """Return each bracket's trials in a round, and its first step, for runs of `max_steps` steps."""
        eta, steps = self.eta, whole_number(max_steps, "max_steps", 1)
        s_max = next(s for s in count() if eta ** (s + 1) > steps)
        return [(-(-(eta**s) * (s_max + 1) // (s + 1)), steps // eta**s) for s in range(s_max, -1, -1)]

    def start(self) -> None:
        super().start()
        self._planned_steps: float = self.max_steps or 0
        self._plan_brackets()

    def rung_after(self, number: int, step: float) -> RungKey:
        bracket = bisect_right(self._bounds, number * self._stride % self._bounds[-1])
        # The first step of each bracket is a rung of that bracket and of all before it.
        return RungKey(
            next((rung for rung in self._first_steps[bracket:-1] if rung > step), math.inf), bracket
        )

    def _plan_brackets(self) -> None:
        reports = max(round(self._planned_steps / self.interval), 1)
        sizes, first_reports = zip(*self.brackets(reports), strict=True)
        self._bounds = list(accumulate(sizes))
        self._first_steps = [report * self.interval for report in first_reports]
        # Such a stride visits each place of a round once, and mixes the brackets evenly on the way.
        total = self._bounds[-1]
        self._stride = next(n for n in count(round(GOLDEN_SECTION * total)) if math.gcd(n, total) == 1)

    def _replan(self) -> None:
        self._plan_brackets()
        super()._replan()

    def _catch_up(self) -> None:
        known, steps = len(self._lengths.records), self._planned_steps
        super()._catch_up()
        # Going through every record, a resumed study comes to the same plan as an unbroken one.
        for record in self._lengths.records[known:]:
            steps = record if record >= REPLAN_FACTOR * steps else steps
        if steps != self._planned_steps:
            self._planned_steps = steps
            self._replan()

    def _is_judged(self, key: RungKey) -> bool:
        is_warm = round(key.step / self.interval) >= WARM_STEP
        return is_warm or key.step >= MIN_EARLY_SHARE * self._planned_steps
