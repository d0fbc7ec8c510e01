"""Bayesian optimisation, for costly trials."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.samplers.bayesian.acquisition import ExpectedImprovement
from paretune.samplers.bayesian.bounds import search_bounds
from paretune.samplers.bayesian.posterior import Posterior
from paretune.samplers.bayesian.sampler import LONGEST_STEP, MAX_TABLE_ROWS, BayesianSampler
from paretune.samplers.candidates.pools import CandidatePool, perturbed, pool_near, table_pool, uniform_pool

# The first pool of candidates: near the best trials, and anywhere.
NEAR = 400
ANYWHERE = 40
# Each round of refinement draws so many more around the best few.
ROUNDS = 2
REFINED = 60
KEPT = 4
# The best candidate then climbs the gradient in some of the settings that have at least so many values.
MIN_CLIMBED_LEVELS = 17
MAX_CLIMBED = 40
# Fitted hyperparameters make a model too sure of itself, so its standard deviations are scaled up.
STD_SCALE = 1.25
# A broad front explores by itself, so with several objectives these scales take turns.
FRONT_STD_SCALES = (1.0, 0.5)
# Once so many trials have brought nothing, every other one comes from a trust region around the best.
STALLED = 3
TRUSTED = 100
# Its radius halves after as many such trials as there are settings, and begins again after a few halvings.
FIRST_RADIUS = 0.15
MIN_PATIENCE = 5
RADII = 4
# It moves about MOVES / trials of the settings, counting no more than MAX_MOVED of them.
MOVES = 8
MAX_MOVED = 20


class GP(BayesianSampler):
    """Models each objective by a Gaussian process, and tries what is expected to improve the front most.

    Args:
        initial: How many trials are spread over the space before the models take over.
        known: Metrics that a formula gives, as `{"size": function_of_params}`. They need no model, and no
            trial is spent on settings whose known metric breaks a limit.
    """

    def search(self, posterior: Posterior) -> tuple[CandidatePool, Floats]:
        problem, rng = self.problem, self.rng
        is_odd = problem.trial_count % 2 == 1
        is_single = len(posterior.objectives) == 1
        acquisition = ExpectedImprovement(
            posterior, rng, STD_SCALE if is_single else FRONT_STD_SCALES[is_odd]
        )

        def scored(pool: CandidatePool) -> tuple[CandidatePool, Floats]:
            return pool, acquisition.values(pool.unit, posterior.known(pool.cells))

        if (pool := table_pool(problem, MAX_TABLE_ROWS, rng)) is not None:
            return scored(pool)
        lower, upper = search_bounds(problem, posterior, rng)

        def near(unit: Floats) -> CandidatePool:
            return pool_near(problem, unit.clip(lower, upper))

        is_stuck = is_single and posterior.stalled >= STALLED and problem.trial_count > 2 * MOVES
        if is_odd and is_stuck and len((local := near(self._trust_region(posterior))).cells) >= KEPT:
            return scored(local)
        anywhere = rng.random((ANYWHERE, len(problem.space)))
        pool = near(np.concatenate([anywhere, self.neighbours(posterior.centres, NEAR)]))
        if len(pool.cells) < KEPT:
            return scored(uniform_pool(problem, ANYWHERE, rng))
        best = _best_few(scored(pool))
        for _ in range(ROUNDS):
            unit = self.neighbours(best[0].unit, REFINED, LONGEST_STEP / 2)
            best = _best_few(best, scored(near(unit)))
        start = best[0].unit[0]
        if None not in posterior.objectives and len(free := self._climbed_settings(start)):
            end = acquisition.ascend(start, free, lower[free], upper[free])
            best = _best_few(best, scored(near(end[None])))
        return best

    def _trust_region(self, posterior: Posterior) -> Floats:
        """Return the unit codes of close neighbours of the best trial.

        A model takes the ripples of a rugged function for noise, and would not descend them by itself.
        """
        problem, width = self.problem, len(self.problem.space)
        centres = posterior.centres[:1].repeat(TRUSTED, axis=0)
        radius = FIRST_RADIUS / 2 ** (posterior.stalled // max(width, MIN_PATIENCE) % RADII)
        share = min(1, MAX_MOVED / width) * MOVES / problem.trial_count
        return perturbed(problem.space, centres, radius, share, self.rng)

    def _climbed_settings(self, start: Floats) -> Indices:
        space = self.problem.space
        free = np.flatnonzero(~space.is_choice & (space.levels >= MIN_CLIMBED_LEVELS) & ~np.isnan(start))
        return free if len(free) <= MAX_CLIMBED else self.rng.permutation(free)[:MAX_CLIMBED]


def _best_few(*scored: tuple[CandidatePool, Floats]) -> tuple[CandidatePool, Floats]:
    pools, scores = zip(*scored, strict=True)
    cells, unit = (np.concatenate(arrays) for arrays in zip(*pools, strict=True))
    merged = np.concatenate(scores)
    best = np.argsort(-merged, kind="stable")[:KEPT]
    return CandidatePool(cells[best], unit[best]), merged[best]
