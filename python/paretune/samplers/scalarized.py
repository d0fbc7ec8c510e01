"""Several objectives folded into one, so that any sampler can search for a trade-off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from paretune.arguments import flag, real_number, suggestion
from paretune.history import Goal
from paretune.kernels.arrays import Floats
from paretune.kernels.pareto import is_nondominated
from paretune.samplers.auto import Auto
from paretune.samplers.base import Problem, Proposals, Results, Sampler, State
from paretune.samplers.base.sampler import check_sampler
from paretune.saved_state import nested, part
from paretune.surrogates.targets import SMALLEST

Method = Literal["chebyshev", "sum"]

# A small share of the sum keeps Chebyshev's optimum from being only weakly non-dominated.
AUGMENTATION = 1e-3
MIN_PHASE = 10
# A phase lasts this share of the trials so far, so that showing all results anew stays linear in all.
PHASE_SHARE = 0.1
GOLDEN = (5**0.5 - 1) / 2


class Scalarized(Sampler):
    """Lets `sampler` minimise one number made of all the objectives.

    Args:
        sampler: The search method; `Auto` by default.
        method: "chebyshev" takes the worst weighted distance from the best values, and can reach any point
            of a front. "sum" adds them up, and misses the points where a front is concave.
        weights: One per objective, by name, for one trade-off. By default they change from phase to phase,
            to cover the front.
        normalize: Measures each objective in spans of the front so far, rather than in its own units.
    """

    def __init__(
        self,
        sampler: Sampler | None = None,
        method: Method = "chebyshev",
        weights: Mapping[str, float] | None = None,
        normalize: bool = True,
    ) -> None:
        if method not in get_args(Method):
            raise ValueError(f"method cannot be {method!r}; {suggestion(method, get_args(Method))}")
        if weights is not None:
            if not isinstance(weights, Mapping):
                raise TypeError(
                    f"weights must map objectives to numbers, as in {{'error': 2}}, not {weights!r}"
                )
            if not sum(real_number(weight, f"weights[{name!r}]", 0) for name, weight in weights.items()):
                raise ValueError("at least one of the weights must be above 0")
        self.sampler, self.method, self.weights = sampler, method, weights
        self.normalize = flag(normalize, "normalize")
        self._prototype = Auto() if sampler is None else check_sampler(sampler)
        self.known, self.is_finite = self._prototype.known, self._prototype.is_finite
        self.moves_ranges = self._prototype.moves_ranges

    def start(self) -> None:
        names = self.problem.goal.objectives
        if self.weights is not None and self.weights.keys() != set(names):
            raise ValueError(f"weights must have the keys {names}, not {list(self.weights)}")
        self._phase, self._left = 0, MIN_PHASE
        weights = [1.0 if self.weights is None else self.weights[name] for name in names]
        self._begin(np.array(weights, dtype=float), np.zeros(len(names)))

    def observe(self, results: Results) -> None:
        self._left -= len(results)
        is_settled = self.problem.objective_count == 1 or (self.weights is not None and self._phase > 0)
        if self._left > 0 or is_settled or not self._next_phase():
            self._inner.observe(self._view.folded(results))

    def propose(self, count: int) -> Proposals:
        return self._inner.propose(count)

    @property
    def batch_size(self) -> int:
        return self._inner.batch_size

    def state(self) -> State:
        own = {
            "phase": np.array([self._phase, self._left]),
            "fold": np.array([self._view.factors, self._view.ideal]),
        }
        return own | nested("inner", self._inner.state())

    def restore(self, state: State) -> None:
        self._phase, self._left = state["phase"].tolist()
        self._begin(state["fold"][0], state["fold"][1], part("inner", state))

    def _begin(self, factors: Floats, ideal: Floats, state: State | None = None) -> None:
        self._view = _FoldedProblem(self.problem, self.method, factors, ideal)
        self._inner = self._prototype.started(self._view, self.rng, state)

    def _next_phase(self) -> bool:
        """Start the sampler anew under fresh weights and scales, unless there is nothing yet to scale by."""
        results = self.problem.results()
        is_finite = np.isfinite(results.losses).all(axis=1)
        is_within = is_finite & (results.violations == 0)
        if not len(losses := results.losses[is_within if is_within.sum() > 1 else is_finite] / 2):
            return False
        ideal = losses.min(axis=0)
        span = losses[is_nondominated(losses)].max(axis=0) - ideal
        span = np.where(span > 0, span, np.ptp(losses, axis=0))
        half_scale = np.where(span > SMALLEST, span, 0.5) if self.normalize else 0.5
        self._phase += 1
        self._left = max(MIN_PHASE, int(PHASE_SHARE * len(results)))
        self._begin(self._next_weights() / 2 / half_scale, 2 * ideal)
        self._inner.observe(self._view.results())
        return True

    def _next_weights(self) -> Floats:
        names = self.problem.goal.objectives
        if self.weights is not None:
            return np.array([self.weights[name] for name in names], dtype=float)
        if len(names) > 2:
            return self.rng.dirichlet(np.ones(len(names)))
        # Each multiple of the golden ratio falls into the widest gap that the earlier ones have left.
        share = (0.5 + GOLDEN * (self._phase - 1)) % 1
        return np.array([share, 1 - share])


class _FoldedProblem(Problem):
    """A problem with its objectives folded into one."""

    def __init__(self, whole: Problem, method: Method, factors: Floats, ideal: Floats) -> None:
        goal = Goal("scalarized", None, whole.goal.at_most, whole.goal.at_least)
        known = {name: formula for name, formula in whole.known.items() if name in goal.required}
        super().__init__(whole.observations, goal, known, whole.untried)
        self._whole = whole
        self._method = method
        self.factors = factors
        self.ideal = ideal

    def results(self) -> Results:
        return self.folded(self._whole.results())

    def final_losses(self, results: Results) -> Floats:
        if not results.stopped.any():
            return results.losses
        return self._fold(self._whole.final_losses(self.observations.results_of(results.numbers)))

    def folded(self, results: Results) -> Results:
        return replace(results, losses=self._fold(results.losses))

    def _fold(self, losses: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            distances = ((losses - self.ideal) * self.factors)[:, self.factors > 0]
            total = distances.sum(axis=1, keepdims=True)
            if self._method == "chebyshev":
                total = distances.max(axis=1, keepdims=True) + AUGMENTATION * total
        # Infinities of both signs make no number, but the trial has not failed.
        return np.where(np.isnan(total) & ~np.isnan(losses[:, :1]), np.inf, total)
