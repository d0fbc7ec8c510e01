"""The default sampler."""

import math

import numpy as np

from paretune.samplers.base import Known, Proposals, Results, Sampler, State
from paretune.samplers.bayesian import GP
from paretune.samplers.population import AutoPopulation
from paretune.saved_state import nested, part

# `GP` runs the whole of a budget up to this.
MAX_MODELLED_BUDGET = 400
# Of an unknown budget it runs so many trials, which give a population method its start.
OPENING_TRIALS = 250
# A larger budget, or a larger batch, means trials that cost less than a model's proposal. With more settings
# or objectives, the models are slower and learn less. Over each of these ranges `GP`'s part falls to nothing.
CHEAP_BUDGET = 20_000
BATCHES = (25, 100)
SETTINGS = (200, 400)
OBJECTIVES = (15, 25)
BUDGET_POWER = 1.5


class Auto(Sampler):
    """Searches by `GP` while trials are few, and by a population method once they are many.

    The choice follows the budget, the space and the objectives, never the clock, so a seed repeats it.
    `study.summary()` says what it was.

    Args:
        known: Metrics that a formula gives, as `{"size": function_of_params}`.
    """

    def __init__(self, *, known: Known = None) -> None:
        self.known = known

    def start(self) -> None:
        self._method: Sampler = GP(known=self.known).started(self.problem, self.rng)
        self._handed_over_at: int | None = None

    def observe(self, results: Results) -> None:
        self._method.observe(results)

    @property
    def observes(self) -> bool:
        return self._method.observes

    def propose(self, count: int) -> Proposals:
        return self._chosen(count).propose(count)

    @property
    def batch_size(self) -> int:
        return self._chosen(1).batch_size

    def describe(self) -> str:
        after = f" after {self._handed_over_at:,} trials" if self._handed_over_at else ""
        return f"Auto: {self._method.describe() if self._handed_over_at is not None else 'GP()'}{after}"

    def state(self) -> State:
        handover = {} if self._handed_over_at is None else {"handed_over_at": np.array(self._handed_over_at)}
        return handover | nested("method", self._method.state())

    def restore(self, state: State) -> None:
        if "handed_over_at" in state:
            self._handed_over_at, self._method = (
                int(state["handed_over_at"]),
                AutoPopulation(),
            )
        self._method = self._method.started(self.problem, self.rng, part("method", state))

    def _chosen(self, count: int) -> Sampler:
        problem = self.problem
        if self._handed_over_at is None and not self._is_worth_a_model(count):
            self._handed_over_at = problem.trial_count
            self._method = AutoPopulation().started(problem, self.rng)
            earlier = problem.results()
            problem.forget_results()
            if len(earlier):
                self._method.observe(earlier)
        return self._method

    def _is_worth_a_model(self, count: int) -> bool:
        problem = self.problem
        modelled = modelled_trials(problem.budget.trials, count, len(problem.space), problem.objective_count)
        return problem.trial_count < modelled or modelled == problem.budget.trials


def modelled_trials(budget: int | None, batch: int, settings: int, objectives: int) -> int:
    """Return how many of the first trials `GP` runs. The number has no jump in any argument."""
    batch_share = _fade(batch, *BATCHES)
    if budget is None:
        trials = OPENING_TRIALS * batch_share
    else:
        # A budget that is small is precious, however it is cut into batches.
        batch_share = max(batch_share, _fade(budget, MAX_MODELLED_BUDGET, 2 * MAX_MODELLED_BUDGET))
        budget_share = _fade(budget, MAX_MODELLED_BUDGET, CHEAP_BUDGET) ** BUDGET_POWER
        trials = min(budget, MAX_MODELLED_BUDGET) * budget_share * batch_share
    return int(trials * _fade(settings, *SETTINGS) * _fade(objectives, *OBJECTIVES))


def _fade(value: int, start: int, end: int) -> float:
    """Return 1 up to `start` and 0 from `end`, and between them a straight line on a log scale."""
    return math.log(end / min(max(value, start), end)) / math.log(end / start)
