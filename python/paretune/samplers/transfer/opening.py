"""The first trials of a guided search: a portfolio, in which each covers what those before it miss."""

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.samplers.base.problem import Problem
from paretune.samplers.candidates.pools import CandidatePool, perturbed, pool_near, table_pool, uniform_pool
from paretune.samplers.transfer.guide import Guide
from paretune.samplers.transfer.trust import Trust
from paretune.space import Cells

LENGTH = 4
# The opening ends early once no source is expected to correlate so well with the results.
MIN_TRUST = 0.3
# A scenario is one source being right, with some weighting of the objectives.
SCENARIOS = 96
# The candidates are so many of the sources' best rows, blends of them, and then neighbours of the best.
WINNERS = 120
BLENDS = 100
NEIGHBOURS = 100
ROUNDS = 2
STEP = 0.1
MAX_TABLE_ROWS = 4000
# In standard deviations of a source's predictions over the space.
BREACH_PENALTY = 2.0
TILT = 0.15


def next_opening(problem: Problem, proposed: int, rng: "np.random.Generator") -> Cells:
    """Return the next trial, after so many have been `proposed`; none once the sampler should take over."""
    space, guide = problem.space, problem.guide
    if guide is None or proposed >= LENGTH:
        return space.middle[:0]
    results = problem.results()
    trust = guide.trust(results.unit, problem.final_losses(results))
    if not any(own.correlations.max() >= MIN_TRUST for own in trust.values()):
        return space.middle[:0]
    if problem.trial_count == proposed == 1:
        # This tests the sources, and is where a search without them would have begun.
        return space.decode(np.where(space.is_choice, rng.random((1, len(space))), 0.5))
    return _portfolio_member(problem, guide, _Scenarios(guide, trust, rng), rng)


def _portfolio_member(
    problem: Problem, guide: Guide, scenarios: "_Scenarios", rng: "np.random.Generator"
) -> Cells:
    """Return the row that is expected to improve most on the trials so far, if any is left."""
    results, space = problem.results(), problem.space
    tried = np.concatenate([results.unit[~results.failed], problem.running()])
    to_beat = scenarios.losses(tried).min(axis=0, initial=np.inf)

    def best_of(pool: CandidatePool) -> CandidatePool:
        losses = scenarios.losses(pool.unit)
        # The second term decides where nothing improves on any scenario.
        scores = (np.minimum(losses, to_beat) + 1e-3 * losses) @ scenarios.chances
        order = np.argsort(scores, kind="stable")[:3]
        return CandidatePool(pool.cells[order], pool.unit[order])

    if (pool := table_pool(problem, MAX_TABLE_ROWS, rng)) is not None:
        return best_of(pool).cells[:1]
    winners = guide.winners(min(max(WINNERS // len(guide.sources), 2), 10))
    winners = np.where(np.isnan(winners), np.where(space.is_choice, rng.random(winners.shape), 0.5), winners)
    first, second = winners[rng.integers(len(winners), size=(2, BLENDS))]
    blends = np.where(space.is_choice, first, (first + second) / 2)
    if not len((pool := pool_near(problem, np.concatenate([winners, blends]))).cells):
        pool = uniform_pool(problem, BLENDS, rng)
    best = best_of(pool)
    for _ in range(ROUNDS if len(best.cells) else 0):
        near = perturbed(space, best.unit[rng.integers(len(best.unit), size=NEIGHBOURS)], STEP, 0.5, rng)
        cells = np.concatenate([best.cells, pool_near(problem, near).cells])
        best = best_of(CandidatePool(cells, space.encode(cells)))
    return best.cells[:1]


class _Scenarios:
    """Ways in which this study might turn out, by which a candidate is judged."""

    def __init__(self, guide: Guide, trust: dict[str, Trust], rng: "np.random.Generator") -> None:
        self._guide = guide
        self._objectives = list(trust)
        # Each source comes up in turn, and counts by its trust.
        self._sources = np.arange(max(SCENARIOS // len(guide.sources), 1) * len(guide.sources)) % len(
            guide.sources
        )
        weights = np.zeros(len(guide.sources))
        for name, own in trust.items():
            weights[guide.models[name].positions] += own.weights + 1e-12
        self.chances: Floats = weights[self._sources] / weights[self._sources].sum()
        self._shares = rng.dirichlet(np.ones(len(trust)), len(self._sources))
        # No source is exactly right, so each scenario leans in some direction.
        width = len(guide.space)
        self._tilts = TILT * rng.standard_normal((width, len(self._sources))) * np.sqrt(12 / width)

    def losses(self, unit: Floats) -> Floats:
        """Return a row for each point, with its loss in each scenario."""
        guide = self._guide
        predictions = {name: models.predict(unit) for name, models in guide.models.items()}
        total = np.nan_to_num(unit - 0.5) @ self._tilts
        for name, shares in zip(self._objectives, self._shares.T, strict=True):
            by_source = np.zeros((len(unit), len(guide.sources)))
            by_source[:, guide.models[name].positions] = predictions[name]
            total += shares * by_source[:, self._sources]
        for limit in guide.goal.limits:
            if (models := guide.models.get(limit.metric)) and limit.sign == guide.goal.sign_of(limit.metric):
                excesses = np.zeros((len(unit), len(guide.sources)))
                for index, position in enumerate(models.positions):
                    bound = models.standardised(index, limit.sign * limit.bound)
                    # A bound that the source never came near is in other units there.
                    if limit.metric in guide.sources[position].namesakes and np.isfinite(bound):
                        excesses[:, position] = predictions[limit.metric][:, index] - bound
                total += BREACH_PENALTY * (excesses.clip(0) + (excesses > 0))[:, self._sources]
        return np.asarray(total)
