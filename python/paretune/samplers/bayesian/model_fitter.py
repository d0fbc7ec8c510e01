"""From a study's results to its posterior."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import is_nondominated
from paretune.samplers.base import Problem, Results, State
from paretune.samplers.bayesian.posterior import Constraint, Posterior, median_losses
from paretune.samplers.bayesian.working_set import working_set
from paretune.space import Cells
from paretune.surrogates.gp import Features, Fitter, GaussianProcess, Model
from paretune.surrogates.gp.hyperparameters import NO_WARP
from paretune.surrogates.targets import clip_outliers

# Models learn from at most so many trials: fewer as models × trials² × (columns + 50) passes MAX_WORK.
MAX_POINTS = 250
MIN_POINTS = 40
MAX_WORK = 8e6
# Only the latest running trials are steered clear of.
MAX_RUNNING = 64
# The model of failures learns 1 for a failure and 0 for a success.
FAILURE_BOUND = 0.5
# With one objective, the search looks around so many of the best trials, mostly the very best.
LEADERS = 3
# How much the ends of the front matter to the user is unknown, so wide, tight and middling reference points
# take turns. Each is a (reach, margin): it covers the front and `reach` times the way from the best trial to
# the upper quartile, but no more than the worst trial, and lies a share of `margin` beyond that.
REFERENCES = ((8.0, 0.7), (1.0, 0.1), (8.0, 0.1))
# A stopped trial counts as having come at most so far, even if none has come further.
MAX_PROGRESS = 0.9
# A formula's values are cut off so many spans of the trials away.
FARTHEST_KNOWN = 1e6


class ModelFitter:
    """Keeps the models of a problem up to date."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        goal = problem.goal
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

        self._features = Features(problem.space)
        plain = Model(self._features)
        guided = {} if problem.guide is None else problem.guide.guided_models()
        metrics = {f"loss{index}": name for index, name in enumerate(goal.objectives)}
        metrics |= {f"limit{index}": goal.limits[index].metric for index in self._modelled_limits}
        self._fitters = {key: Fitter(guided.get(name, plain)) for key, name in metrics.items()}
        self._fitters["violation"] = Fitter(plain)
        self._fitters["failure"] = Fitter(Model(self._features, priors={"offset": NO_WARP}))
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
        posterior = self._of_losses(good) if (good.violations == 0).any() else self._of_violations(good)
        unexplained = results.unit[results.failed]
        if len(unexplained):
            failures = self._fit("failure", results.unit, results.failed.astype(float))
            posterior.constraints.append(Constraint(failures, FAILURE_BOUND, is_strict=True))
        if len(running := problem.running(MAX_RUNNING)):
            posterior = posterior.with_running(problem.space.decode(running), running)
            unexplained = np.concatenate([unexplained, running])
        return posterior.condition_on(unexplained) if len(unexplained) else posterior

    def state(self) -> State:
        fitters = {key: fitter.state() for key, fitter in self._fitters.items()}
        return {"rows": np.append(self._rows, self._trials), **fitters}

    def restore(self, state: State) -> None:
        self._rows = state["rows"][:-1]
        self._trials = int(state["rows"][-1])
        for key in state.keys() & self._fitters.keys():
            self._fitters[key].restore(state[key])

    def _working_set(self) -> Results:
        results = self._problem.results()
        models = self._problem.objective_count + len(self._modelled_limits)
        size = np.sqrt(MAX_WORK / models / (self._features.width + 50))
        rows = np.concatenate([self._rows, np.arange(self._trials, len(results))])
        self._rows = working_set(results, rows, int(min(max(size, MIN_POINTS), MAX_POINTS)))
        self._trials = len(results)
        return results if len(self._rows) == len(results) else results[self._rows]

    def _fit(
        self, key: str, unit: Floats, values: Floats, uncertainty: Floats | None = None
    ) -> GaussianProcess:
        # One cold fit at a time keeps every ask short.
        cold = self._may_fit_cold and self._fitters[key].is_stale(self._trials)
        self._may_fit_cold &= not cold
        return self._fitters[key].fit(unit, values, uncertainty, trials=self._trials, cold=cold)

    def _of_losses(self, results: Results) -> Posterior:
        problem = self._problem
        losses, best, span = _scaled(problem.final_losses(results))

        def known(cells: Cells) -> Floats:
            if not self._formulas:
                return np.empty((0, len(cells)))
            values = (problem.goal.losses(problem.known_metrics(cells), np.arange(len(cells))) - best) / span
            return np.fmin(values[:, self._formulas].T, FARTHEST_KNOWN).clip(min=-FARTHEST_KNOWN)

        uncertainty = _uncertainty(results)
        objectives = [
            None if index in self._formulas else self._fit(f"loss{index}", results.unit, column, uncertainty)
            for index, column in enumerate(losses.T)
        ]
        constraints = [self._constraint(results, index) for index in self._modelled_limits]
        if problem.untried.allow_repeats:
            # The objective is noisy, so the best results are partly luck.
            losses = median_losses(objectives, known(problem.cells(results.numbers)), results.unit)
        leaders = np.flatnonzero(results.violations == 0)
        leaders = leaders[_leaders(losses[leaders])]
        reference = _reference(losses, leaders, *REFERENCES[problem.trial_count % len(REFERENCES)])
        reference = np.minimum(reference, (self._ceilings - best) / span)
        centres, stalled = self._around(results, leaders)
        return Posterior(objectives, constraints, losses[leaders], reference, centres, stalled, known)

    def _of_violations(self, results: Results) -> Posterior:
        """Until a trial meets the limits, the one aim is to come nearer to them."""
        misses = _scaled(results.violations[:, None])[0]
        process = self._fit("violation", results.unit, misses[:, 0])
        leaders = _leaders(misses)
        centres, stalled = self._around(results, leaders)
        return Posterior(
            [process],
            [],
            misses[leaders],
            np.ones(1),
            centres,
            stalled,
            lambda cells: np.empty((0, len(cells))),
        )

    def _around(self, results: Results, leaders: Indices) -> tuple[Floats, int]:
        """Return the `centres` and how long the search has `stalled`."""
        latest = leaders[0] if self._problem.objective_count == 1 else leaders.max()
        return results.unit[leaders], self._problem.trial_count - 1 - results.numbers.item(latest)

    def _constraint(self, results: Results, index: int) -> Constraint:
        is_measured = ~np.isnan(results.excesses[:, index])
        excesses = results.excesses[is_measured, index]
        values = clip_outliers(excesses[:, None])[:, 0]
        # Clipping must not move a value across the limit.
        size = np.abs(values).max() or 1.0
        values = np.where((excesses > 0) == (values > 0), values / size, np.sign(excesses))
        return Constraint(self._fit(f"limit{index}", results.unit[is_measured], values), 0.0, is_strict=False)


def _scaled(losses: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the clipped losses within [0, 1], and the best and the span of each column."""
    losses = clip_outliers(losses)
    best = losses.min(axis=0)
    span = losses.max(axis=0) - best
    span[span == 0] = 1
    return (losses - best) / span, best, span


def _uncertainty(results: Results) -> Floats | None:
    """The loss of a stopped trial is a forecast, which is less certain the more of the run is missing."""
    if not results.stopped.any():
        return None
    progress = results.steps.clip(min=0) / max(results.steps.max(), np.finfo(float).tiny)
    return np.asarray(results.stopped * (1 - MAX_PROGRESS * progress) ** 2)


def _leaders(losses: Floats) -> Indices:
    if losses.shape[1] > 1:
        return np.flatnonzero(is_nondominated(losses))
    order = np.argsort(losses[:, 0], kind="stable")[:LEADERS]
    return np.concatenate([order[:1].repeat(len(order)), order])


def _reference(losses: Floats, leaders: Indices, reach: float, margin: float) -> Floats:
    ordinary = np.sort(losses, axis=0)[3 * (len(losses) - 1) // 4]
    worst = np.maximum(losses[leaders].max(axis=0), np.minimum(reach * ordinary, 1))
    return np.where(worst > 0, worst, 1) * (1 + margin)
