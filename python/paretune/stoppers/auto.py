"""The recommended stopper, which shares out training by forecasts of the learning curves."""

import math
from typing import Any

import numpy as np

from paretune.history import PAUSED, RUNNING, STOPPED
from paretune.history.costs import CostTracker
from paretune.kernels.arrays import Floats, Indices
from paretune.stoppers.lengths import NEARLY_DONE
from paretune.stoppers.prospects import prospects_of
from paretune.stoppers.scores import DIVERGED_REPORTS
from paretune.stoppers.stopper import Decision, Stopper, step_argument
from paretune.surrogates.learning_curves.forecaster import Forecaster

# Runs are judged at this share of a whole run, and each time that they have grown by a factor.
FIRST_CHECK = 1 / 32
CHECK_FACTOR = 2 ** (2 / 3)
# Up to this share a run is a probe. That is cheap, so a small chance to reach the front lets it go on,
# if it promises more than all but a few of its rivals.
PROBE = 1 / 8
PROBE_CHANCE = 0.1
PROBE_PLACES = 3
# Any run goes on if it is this likely to reach the front, or if it is not hopeless and leads its rivals.
LIKELY = 0.7
HOPELESS = 0.03
# The rivals are the latest so many runs that were paused or stopped.
RIVALS = 10
# Probes get this share of the steps. Until they have had it, only runs that are well under way go on.
PROBING_SHARE = 0.37
UNDER_WAY = 0.3
# Where only the trials are limited, and no more than so many are left, stopping buys no better run. The
# chances above then shrink by a factor, while the runs take less than a share of their steps on average.
FEW_TRIALS = 300
LENIENCE = 0.02
LENIENT_SHARES = (0.35, 0.55)
# The first runs have nothing to beat, so that average starts from so many runs of no length.
HEAD_START = 10
# Where runs can be resumed, so many are probed before the first is trained to its end.
OPENING = 8
# The latest so many runs can be resumed, and count towards the shares.
WINDOW = 128
# Without `max_steps`, so many runs must complete to show how long runs are, and whether that varies.
MEASURED_RUNS = 2


class Auto(Stopper):
    """Forecasts where each run will end, and trains those that promise the front most for their cost.

    The sampler learns from the same forecasts. In a resumable study, runs are paused, and resumed when they
    have become the best choice.

    Args:
        max_steps: The last step of a whole run. Without it, the first two trials run to their end.
    """

    def __init__(self, max_steps: float | None = None) -> None:
        self.max_steps = step_argument(max_steps, "max_steps")

    def start(self) -> None:
        self._forecaster = Forecaster(self.history, self.max_steps)
        self._spending = CostTracker(self.history)
        # For each objective, the first step at which any run had a number for it, and each run's latest.
        self._first_steps: dict[str, float] = {}
        self._latest_steps: dict[str, dict[int, float]] = {name: {} for name in self.goal.objectives}
        # For each run, the step before its latest at which it had those numbers, and its NaNs in a row.
        self._earlier_steps: dict[int, float] = {}
        self._nan_reports: dict[int, int] = {}

    def observe(self, number: int, step: float, metrics: dict[str, Any]) -> None:
        earlier, has_nan = step, False
        for name, latest_steps in self._latest_steps.items():
            if type(value := metrics.get(name)) is not float:
                continue
            if math.isnan(value):
                # Some metrics are undefined at first, in every run.
                has_nan |= self._first_steps.get(name, math.inf) <= step
            else:
                self._first_steps[name] = min(self._first_steps.get(name, step), step)
                earlier = min(earlier, latest_steps.get(number, 0.0))
                latest_steps[number] = step
        self._earlier_steps[number] = earlier
        self._nan_reports[number] = self._nan_reports.get(number, 0) + 1 if has_nan else 0

    def may_continue(self, number: int, step: float, metrics: dict[str, Any]) -> bool:
        return self.decide(number, step, metrics) is Decision.CONTINUE

    def decide(self, number: int, step: float, metrics: dict[str, Any]) -> Decision:
        if nan_reports := self._nan_reports[number]:
            return Decision.STOP if nan_reports >= DIVERGED_REPORTS else Decision.CONTINUE
        if self._is_due(number, step) and not self._deserves_more(number, step):
            return Decision.PAUSE
        return Decision.CONTINUE

    def next_to_resume(self, may_start: bool) -> int | None:
        forecaster = self._forecaster
        forecaster.catch_up()
        paused = self._recent(PAUSED)
        if not len(paused) or not (objectives := self._objectives()):
            return None
        is_ending = not may_start or self._is_budget_ending()
        is_due = self._has_probed_enough() if len(forecaster.complete) else len(forecaster.runs) >= OPENING
        if not (is_ending or is_due):
            return None
        chances, rates = self._prospects(objectives, paused, self._recent(RUNNING))
        is_worthy = chances >= HOPELESS
        if is_worthy.any():
            return paused.item(np.where(is_worthy, rates, -1).argmax())
        # Even if no run is likely to meet the limits, the user should see how near the best one comes.
        return None if len(forecaster.complete) or len(self._recent(RUNNING)) else paused.item(rates.argmax())

    def _is_due(self, number: int, step: float) -> bool:
        forecaster = self._forecaster
        if forecaster.has_outcomes:
            forecaster.catch_up()
        if self.max_steps is None and len(forecaster.complete) < MEASURED_RUNS:
            return False
        if forecaster.length <= 0 or (step > NEARLY_DONE * forecaster.length and not forecaster.lengths_vary):
            return False
        return _checks(step / forecaster.length) > _checks(self._earlier_steps[number] / forecaster.length)

    @np.errstate(all="ignore")
    def _deserves_more(self, number: int, step: float) -> bool:
        forecaster, curves = self._forecaster, self.history.curves
        forecaster.catch_up()
        objectives = self._objectives()
        has_result = len(forecaster.complete) > 0
        # One report cannot show how a run moves, unless a complete run has.
        if curves.length_of(number) < 2 and not has_result:
            return True
        if not objectives or any(number not in self._latest_steps[name] for name in objectives):
            return True
        if not has_result and self.resumable and len(forecaster.runs) < OPENING:
            # A run that was resumed all the same is there to give a result.
            return number in self.history.interim
        running = self._recent(RUNNING)
        ahead = running[self._steps(running) > step]
        rivals = self._recent(PAUSED, STOPPED)[-RIVALS:]
        chances, rates = self._prospects(objectives, np.append(number, rivals), ahead)
        if not (has_result or len(ahead)) and (number in self.history.interim or not self.resumable):
            return True
        strictness = self._strictness()
        progress = step / forecaster.length
        chance = chances.item(0) / strictness
        better_rivals = np.count_nonzero(rates > rates[0])
        if progress < PROBE and chance >= PROBE_CHANCE and better_rivals < PROBE_PLACES / strictness:
            return True
        if chance >= LIKELY and (has_result or progress < PROBE):
            return True
        may_spend = progress > UNDER_WAY or self._has_probed_enough() or self._is_budget_ending()
        return bool(chance >= HOPELESS and not better_rivals and may_spend)

    def _strictness(self) -> float:
        """Return the factor on the chances that a run needs to go on."""
        budget = self.budget()
        if (
            budget.trials is None
            or budget.cost is not None
            or budget.trials - self.history.counted > FEW_TRIALS
        ):
            return 1.0
        progress = self._progress(self._forecaster.runs[-WINDOW:])
        share = progress.sum() / (len(progress) + HEAD_START)
        return float(LENIENCE ** np.interp(share, LENIENT_SHARES, (1, 0)))

    def _objectives(self) -> list[str]:
        """Return those to judge by: all but the ones that are measured only at the end."""
        forecaster = self._forecaster
        last_useful = NEARLY_DONE * forecaster.length
        names = [
            name for name in self.goal.objectives if self._first_steps.get(name, math.inf) <= last_useful
        ]
        if absent := [name for name in self.goal.objectives if name not in names]:
            if not len(forecaster.complete):
                return []
            self.warn_of_absent(absent)
        return names

    def _prospects(self, objectives: list[str], numbers: Indices, ahead: Indices) -> tuple[Floats, Floats]:
        """Return each run's chance to reach the front, and its expected gain for the cost of finishing it."""
        chances, gains = prospects_of(self._forecaster, self.goal, objectives, numbers, ahead)
        shares_left = 1 - self._progress(numbers).clip(max=NEARLY_DONE)
        return chances, gains / self._whole_costs(numbers) / shares_left

    def _whole_costs(self, numbers: Indices) -> Floats:
        """Seconds count only under a budget of them, since they would keep a seed from repeating a search."""
        if self.goal.cost is not None or self.budget().cost is not None:
            costs = self.history.costs(numbers) / self._progress(numbers)
            if ((costs > 0) & (costs < np.inf)).all():
                return costs
        return np.ones(len(numbers))

    def _has_probed_enough(self) -> bool:
        progress = self._progress(self._forecaster.runs[-WINDOW:])
        return bool(np.minimum(progress, PROBE).sum() >= PROBING_SHARE * progress.sum())

    def _is_budget_ending(self) -> bool:
        """Tell whether a run that started now could hardly be probed and then finished."""
        budget = self.budget()
        if budget.cost is None:
            return False
        usual = np.median(self._whole_costs(self._forecaster.runs[-RIVALS:]))
        return bool(budget.cost - self._spending.spent() < (1 + PROBE) * usual * budget.workers)

    def _recent(self, *states: int) -> Indices:
        runs = self._forecaster.runs[-WINDOW:]
        return runs[np.isin(self.history.states[runs], states)]

    def _steps(self, numbers: Indices) -> Floats:
        return np.array(list(map(self.history.curves.last_step, numbers.tolist())))

    def _progress(self, numbers: Indices) -> Floats:
        return self._steps(numbers) / self._forecaster.length

    def __repr__(self) -> str:
        return f"Auto(max_steps={self.max_steps!r})"


def _checks(progress: float) -> int:
    """Return how many times a run has been judged by some share of a whole run."""
    if progress < FIRST_CHECK:
        return 0
    return math.floor(math.log(progress / FIRST_CHECK, CHECK_FACTOR) + 1e-9) + 1
