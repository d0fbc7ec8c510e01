"""Bayesian optimisation, for costly trials."""

import numpy as np

from paretune._core.gp import Acquisition
from paretune.kernels.arrays import Floats
from paretune.kernels.hypervolume import undominated_boxes
from paretune.samplers.bayesian.posterior import Posterior
from paretune.samplers.bayesian.sampler import LONGEST_STEP, MAX_TABLE_ROWS, BayesianSampler
from paretune.samplers.candidates.pools import CandidatePool, perturbed, pool_near, table_pool, uniform_pool

# The first pool of candidates: near the best trials, and anywhere.
NEAR = 400
ANYWHERE = 40
# Each round of refinement draws so many more around the best few.
ROUNDS = 3
REFINED = 60
KEPT = 4
# The best candidate then climbs the gradient in some of the settings that have at least so many values.
MIN_CLIMBED_LEVELS = 17
MAX_CLIMBED = 40
CLIMB_EVALUATIONS = 15
# Exact boxes number up to rows^(objectives // 2). Past this, random rays stand in for them.
MAX_BOXES = 40_000
RAYS = 32
# A broad front explores by itself, so with several objectives every other trial scales its doubt by this.
CAUTION = 0.5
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
        daring = CAUTION if is_odd and len(posterior.objectives) > 1 else 1.0
        acquisition = Acquisition(
            posterior.objectives, *self._open_boxes(posterior), posterior.limits, daring
        )

        def scored(pool: CandidatePool) -> tuple[CandidatePool, Floats]:
            return pool, acquisition.scores(pool.unit, posterior.known(pool.cells).ravel())

        if (pool := table_pool(problem, MAX_TABLE_ROWS, rng)) is not None:
            return scored(pool)
        is_stuck = (
            len(posterior.objectives) == 1
            and posterior.stalled >= STALLED
            and problem.trial_count > 2 * MOVES
        )
        if is_odd and is_stuck and len((local := self._trust_region(posterior)).cells) >= KEPT:
            return scored(local)
        anywhere = rng.random((ANYWHERE, len(problem.space)))
        pool = pool_near(problem, np.concatenate([anywhere, self.neighbours(posterior.centres, NEAR)]))
        if len(pool.cells) < KEPT:
            return scored(uniform_pool(problem, ANYWHERE, rng))
        best = _best_few(scored(pool))
        for _ in range(ROUNDS):
            unit = self.neighbours(best[0].unit, REFINED, LONGEST_STEP / 2)
            best = _best_few(best, scored(pool_near(problem, unit)))
        if None not in posterior.objectives and (is_free := self._climbed_settings()).any():
            unit = acquisition.climb(best[0].unit[:1], 0 * is_free, is_free, CLIMB_EVALUATIONS)
            best = _best_few(best, scored(pool_near(problem, unit)))
        return best

    def _trust_region(self, posterior: Posterior) -> CandidatePool:
        """Return close neighbours of the best trial.

        A model takes the ripples of a rugged function for noise, and would not descend them by itself.
        """
        problem, width = self.problem, len(self.problem.space)
        centres = posterior.centres[:1].repeat(TRUSTED, axis=0)
        radius = FIRST_RADIUS / 2 ** (posterior.stalled // max(width, MIN_PATIENCE) % RADII)
        share = min(1, MAX_MOVED / width) * MOVES / problem.trial_count
        return pool_near(problem, perturbed(problem.space, centres, radius, share, self.rng))

    def _climbed_settings(self) -> Floats:
        space = self.problem.space
        is_free = ~space.is_choice & (space.levels >= MIN_CLIMBED_LEVELS)
        if len(free := np.flatnonzero(is_free)) > MAX_CLIMBED:
            is_free[self.rng.permutation(free)[MAX_CLIMBED:]] = False
        return np.asarray(is_free, dtype=np.float64)

    def _open_boxes(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Return the lower and upper corners of boxes in which a result would improve the front."""
        front, reference = posterior.front, posterior.reference
        if len(reference) == 1:
            return np.full((1, 1), -np.inf), front.min(axis=0, keepdims=True)
        if len(front) ** (len(reference) // 2) <= MAX_BOXES:
            return undominated_boxes(front, reference)
        # Each ray leaves from below the front, and ends where it first meets what the front dominates.
        origin = front.min(axis=0) - 0.1 * np.abs(reference)
        rays = (np.abs(self.rng.standard_normal((RAYS, len(reference)))) + 0.01) * (reference - origin + 1e-9)
        lengths = ((front[:, None] - origin) / rays).max(axis=2).min(axis=0)
        upper = np.minimum(origin + lengths[:, None] * rays, reference)
        return np.full_like(upper, -np.inf), upper


def _best_few(*scored: tuple[CandidatePool, Floats]) -> tuple[CandidatePool, Floats]:
    pools, scores = zip(*scored, strict=True)
    cells, unit = (np.concatenate(arrays) for arrays in zip(*pools, strict=True))
    merged = np.concatenate(scores)
    best = np.argsort(-merged, kind="stable")[:KEPT]
    return CandidatePool(cells[best], unit[best]), merged[best]
