"""What Gaussian processes believe about a study: its objectives, its limits, and where trials fail."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from paretune._core.gp import Acquisition
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated
from paretune.samplers.base.observed import Results
from paretune.samplers.base.problem import Problem
from paretune.samplers.base.sampler import State
from paretune.samplers.bayesian.working_set import working_set
from paretune.space import Cells
from paretune.surrogates.process import Fitter, Process
from paretune.surrogates.targets import clip_outliers

# Models learn from at most so many trials: fewer as models × trials² × (columns + 50) passes MAX_WORK.
MAX_POINTS = 250
MIN_POINTS = 40
MAX_WORK = 8e6
# The most columns that a process gives to one `Choice`.
MAX_CHOICE_WIDTH = 64
# Only the latest running trials are steered clear of.
MAX_BELIEVED = 64
# The model of failures learns 1 for a failure and 0 for a success.
FAILURE_BOUND = 0.5
# With one objective, the search looks around so many of the best trials, mostly the very best.
LEADERS = 3
# How much the ends of the front matter to the user is unknown, so wide, tight and middling reference points
# take turns. Each is a (reach, margin): it covers the front and `reach` times the way from the best trial to
# the upper quartile, but no more than the worst trial, and lies a share of `margin` beyond that.
REFERENCES = ((8.0, 0.7), (1.0, 0.1), (8.0, 0.1))
# A formula's values are cut off so many spans of the trials away.
FARTHEST_KNOWN = 1e6


class Limit(NamedTuple):
    """A candidate counts by the chance that `process` stays below `bound`."""

    process: Process
    bound: float
    #: Whether a candidate that is expected to pass the bound comes last, whatever it promises.
    is_strict: bool


@dataclass(frozen=True)
class Posterior:
    """Losses are scaled here so that the trials span [0, 1]."""

    #: None where a formula gives the objective.
    objectives: list[Process | None]
    limits: list[Limit]
    #: The losses to improve on, with those that running trials are expected to bring.
    front: Floats
    #: Losses beyond this are of no use.
    reference: Floats
    #: The unit codes of the trials around which to look.
    centres: Floats
    #: How many trials have started since the last that reached the front.
    stalled: int
    #: Returns a row of losses for each objective that has no process.
    known: Callable[[Cells], Floats]

    def expected(self, cells: Cells, unit: Floats) -> Floats:
        """Return the median forecasts as (n, m)."""
        return _expected(self.objectives, self.known(cells), unit)

    def weighed(self, worths: Floats, unit: Floats) -> Floats:
        """Return scores that rank candidates by their worth times their chance to meet the limits."""
        # A known loss of minus the worth, in the one box below 0, improves by just that worth.
        acquisition = Acquisition([None], np.full((1, 1), -np.inf), np.zeros((1, 1)), self.limits, 1.0)
        return acquisition.scores(unit, -worths)


class ModelFitter:
    """Keeps the models of a problem up to date."""

    def __init__(self, problem: Problem) -> None:
        self._problem, goal = problem, problem.goal
        self._formulas = [index for index, name in enumerate(goal.objectives) if name in problem.known]
        # An upper limit on a loss only moves the reference point.
        self._ceilings = np.full(problem.objective_count, np.inf)
        self._modelled_limits = []
        signs = dict(zip(goal.objectives, goal.signs.tolist(), strict=True))
        for index, limit in enumerate(goal.limits):
            if signs.get(limit.metric) == limit.sign:
                self._ceilings[goal.objectives.index(limit.metric)] = limit.sign * limit.bound
            elif limit.metric not in problem.known and np.isfinite(limit.bound):
                self._modelled_limits.append(index)
        self._fitters: dict[str, Fitter] = {}
        self._rows: Indices = np.empty(0, dtype=np.int64)
        self._trials = 0
        self._may_fit_cold = True

    def posterior(self) -> Posterior | None:
        """Return the current posterior; None while fewer than two trials have given a result."""
        problem, results = self._problem, self._working_set()
        good = results[~results.failed] if results.failed.any() else results
        if len(good) < 2:
            return None
        self._may_fit_cold = True
        posterior = self._about_losses(good) if (good.violations == 0).any() else self._about_violations(good)
        unexplained = results.unit[results.failed]
        if len(unexplained):
            failures = self._fit("failure", results.unit, results.failed.astype(float), warps=False)
            posterior.limits.append(Limit(failures, FAILURE_BOUND, is_strict=True))
        if len(running := problem.running(MAX_BELIEVED)):
            is_within = np.ones(len(running), dtype=bool)
            for process, bound, _ in posterior.limits:
                is_within &= process.unwarp(process.forecast(running)[0]) <= bound
            expected = posterior.expected(problem.space.decode(running), running)
            posterior = replace(posterior, front=np.concatenate([posterior.front, expected[is_within]]))
            unexplained = np.concatenate([unexplained, running])
        if len(unexplained):
            # Nothing is to be learned by going there again.
            posterior.objectives[:] = [
                process and process.believing(unexplained) for process in posterior.objectives
            ]
        return posterior

    def state(self) -> State:
        fitters = {name: fitter.state() for name, fitter in self._fitters.items()}
        return {"rows": np.append(self._rows, self._trials), **fitters}

    def restore(self, state: State) -> None:
        self._rows, self._trials = state["rows"][:-1], int(state["rows"][-1])
        for name in state.keys() - {"rows"}:
            self._fitters[name] = Fitter(self._problem.space, warps=name != "failure")
            self._fitters[name].restore(state[name])

    def _working_set(self) -> Results:
        problem, results = self._problem, self._problem.results()
        models = problem.objective_count + len(self._modelled_limits)
        columns = np.where(problem.space.is_choice, problem.space.levels.clip(max=MAX_CHOICE_WIDTH), 1).sum()
        size = np.sqrt(MAX_WORK / models / (columns + 50))
        rows = np.concatenate([self._rows, np.arange(self._trials, len(results))])
        self._rows = working_set(results, rows, int(min(max(size, MIN_POINTS), MAX_POINTS)))
        self._trials = len(results)
        return results if len(self._rows) == len(results) else results[self._rows]

    def _fit(self, name: str, unit: Floats, values: Floats, *, warps: bool = True) -> Process:
        if name not in self._fitters:
            self._fitters[name] = Fitter(self._problem.space, warps=warps)
        # One cold fit at a time keeps every ask short.
        cold = self._may_fit_cold and self._fitters[name].is_stale(self._trials)
        self._may_fit_cold &= not cold
        return self._fitters[name].fit(unit, values, self._trials, cold=cold)

    def _about_losses(self, results: Results) -> Posterior:
        problem = self._problem
        losses, best, span = _scaled(problem.final_losses(results))

        def known(cells: Cells) -> Floats:
            if not self._formulas:
                return np.empty((0, len(cells)))
            values = (problem.goal.losses(problem.known_metrics(cells), np.arange(len(cells))) - best) / span
            return np.fmin(values[:, self._formulas].T, FARTHEST_KNOWN).clip(min=-FARTHEST_KNOWN)

        objectives = [
            None if index in self._formulas else self._fit(f"loss{index}", results.unit, column)
            for index, column in enumerate(losses.T)
        ]
        limits = [self._about_limit(results, index) for index in self._modelled_limits]
        if problem.untried.allow_repeats:
            # The objective is noisy, so the best results are partly luck.
            losses = _expected(objectives, known(problem.cells(results.numbers)), results.unit)
        leaders = np.flatnonzero(results.violations == 0)
        leaders = leaders[_leaders(losses[leaders])]
        reference = _reference(losses, leaders, *REFERENCES[problem.trial_count % len(REFERENCES)])
        reference = np.minimum(reference, (self._ceilings - best) / span)
        return Posterior(
            objectives, limits, losses[leaders], reference, *self._around(results, leaders), known
        )

    def _around(self, results: Results, leaders: Indices) -> tuple[Floats, int]:
        """Return the `centres` and how long the search has `stalled`."""
        latest = leaders[0] if self._problem.objective_count == 1 else leaders.max()
        return results.unit[leaders], self._problem.trial_count - 1 - results.numbers.item(latest)

    def _about_limit(self, results: Results, index: int) -> Limit:
        is_measured = ~np.isnan(results.excesses[:, index])
        excesses = results.excesses[is_measured, index]
        values = clip_outliers(excesses[:, None])[:, 0]
        # Taming must not carry a trial across the limit.
        size = np.abs(values).max() or 1.0
        values = np.where((excesses > 0) == (values > 0), values / size, np.sign(excesses))
        return Limit(self._fit(f"limit{index}", results.unit[is_measured], values), 0.0, is_strict=False)

    def _about_violations(self, results: Results) -> Posterior:
        """Until a trial meets the limits, the one aim is to come nearer to them."""
        misses = _scaled(results.violations[:, None])[0]
        process, leaders = self._fit("violation", results.unit, misses[:, 0]), _leaders(misses)
        return Posterior(
            [process],
            [],
            misses[leaders],
            np.ones(1),
            *self._around(results, leaders),
            lambda cells: np.empty((0, len(cells))),
        )


def _scaled(losses: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the clipped losses within [0, 1], and the best and the span of each column."""
    losses = clip_outliers(losses)
    best = losses.min(axis=0)
    span = losses.max(axis=0) - best
    span[span == 0] = 1
    return (losses - best) / span, best, span


def _leaders(losses: Floats) -> Indices:
    if losses.shape[1] > 1:
        return np.flatnonzero(is_nondominated(losses))
    order = np.argsort(losses[:, 0], kind="stable")[:LEADERS]
    return np.concatenate([order[:1].repeat(len(order)), order])


def _expected(objectives: list[Process | None], known: Floats, unit: Floats) -> Floats:
    rows = iter(known)
    return np.column_stack([next(rows) if p is None else p.unwarp(p.forecast(unit)[0]) for p in objectives])


def _reference(losses: Floats, leaders: Indices, reach: float, margin: float) -> Floats:
    ordinary = np.sort(losses, axis=0)[3 * (len(losses) - 1) // 4]
    worst = np.maximum(losses[leaders].max(axis=0), np.minimum(reach * ordinary, 1))
    return np.where(worst > 0, worst, 1) * (1 + margin)
