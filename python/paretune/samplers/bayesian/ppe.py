"""Search by probabilistic Pareto efficiency (Yin, Gross and Meyer, DATE 2020)."""

import numpy as np
from numpy.typing import ArrayLike

from paretune.kernels.arrays import Floats, as_floats
from paretune.samplers.bayesian.posterior import Posterior
from paretune.samplers.bayesian.sampler import MAX_TABLE_ROWS, BayesianSampler
from paretune.samplers.candidates.pools import CandidatePool, pool_near, table_pool, uniform_pool

# Half of them lie anywhere, and half near the front.
CANDIDATES = 1000
# Candidates are compared with the front in blocks of about so many pairs.
BLOCK_PAIRS = 100_000


class PPE(BayesianSampler):
    """Tries the candidate most likely to reach the front and to dominate its points.

    Args:
        initial: How many trials are spread over the space before the models take over.
        known: Metrics that a formula gives, as `{"size": function_of_params}`. They need no model, and no
            trial is spent on settings whose known metric breaks a limit.
    """

    def search(self, posterior: Posterior) -> tuple[CandidatePool, Floats]:
        pool = self._candidates(posterior)
        front = np.unique(posterior.front, axis=0)
        means, deviations = np.zeros((2, len(pool.cells), front.shape[1]))
        known = iter(posterior.known(pool.cells))
        # A warp keeps the order of values, so dominance is judged where the predictions are normal.
        for column, process in enumerate(posterior.objectives):
            if process is None:
                means[:, column] = next(known)
            else:
                means[:, column], deviations[:, column] = process.predict(pool.unit)
                front[:, column] = process.warp.forward(front[:, column])
        return pool, posterior.acquisition_values(ppe_score(means, deviations, front), pool.unit)

    def _candidates(self, posterior: Posterior) -> CandidatePool:
        problem, rng = self.problem, self.rng
        if (pool := table_pool(problem, MAX_TABLE_ROWS, rng)) is not None:
            return pool
        anywhere = rng.random((CANDIDATES // 2, len(problem.space)))
        pool = pool_near(
            problem, np.concatenate([anywhere, self.neighbours(posterior.centres, CANDIDATES // 2)])
        )
        return pool if len(pool.cells) else uniform_pool(problem, 1, rng)


@np.errstate(all="ignore")
def ppe_score(
    means: ArrayLike, deviations: ArrayLike, front: ArrayLike, front_deviations: ArrayLike = 0.0
) -> Floats:
    """Return each candidate x's Π (1 − P(λ ≺ x)) + Σ P(x ≺ λ), over the rows λ of `front`.

    Rows are points, whose objectives are minimised and independently normal. Deviations are broadcast to the
    shape of their means, and 0 marks an exact value.
    """
    means, deviations = _normals(means, deviations, "means", "deviations")
    front, front_deviations = _normals(front, front_deviations, "front", "front_deviations")
    if len(front) and len(means) and front.shape[1] != means.shape[1]:
        raise ValueError(f"front has {front.shape[1]} objectives, but means has {means.shape[1]}")
    scores = np.ones(len(means))
    rows = BLOCK_PAIRS // max(len(front), 1) + 1
    for start in range(0, len(means) if len(front) else 0, rows):
        block = slice(start, start + rows)
        beats, is_beaten = _dominance(means[block], deviations[block], front, front_deviations)
        scores[block] = np.exp(np.log1p(-is_beaten).sum(axis=1)) + beats.sum(axis=1)
    return scores


def _dominance(means: Floats, deviations: Floats, front: Floats, front_deviations: Floats) -> Floats:
    """Return P(x ≺ λ) and P(λ ≺ x), with a row per candidate x and a column per point λ."""
    from scipy.special import ndtr

    chances = np.ones((2, len(means), len(front)))
    is_same = np.ones(chances.shape[1:], dtype=bool)
    for mean, deviation, point, noise in zip(means.T, deviations.T, front.T, front_deviations.T, strict=True):
        spread = np.hypot(deviation[:, None], noise) if noise.any() else deviation[:, None]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            is_lower = ndtr((point - mean[:, None]) / spread)
        # Only two exact and equal values give NaN. Each is then no worse than the other.
        chances[0] *= np.fmin(is_lower, 1)
        chances[1] *= np.fmin(1 - is_lower, 1)
        is_same &= np.isnan(is_lower)
    chances[:, is_same] = 0
    return chances


def _normals(means: ArrayLike, deviations: ArrayLike, name: str, other: str) -> tuple[Floats, Floats]:
    centres, spreads = as_floats(means, name), as_floats(deviations, other)
    if centres.ndim != 2 and centres.size:
        raise ValueError(
            f"{name} must have a row per point and a column per objective, not shape {centres.shape}"
        )
    if np.isnan(centres).any():
        raise ValueError(f"{name} has NaN in row {np.isnan(centres).any(axis=1).argmax()}; drop that row")
    if not (np.isfinite(spreads) & (spreads >= 0)).all():
        raise ValueError(f"{other} must be finite and at least 0")
    try:
        return centres, np.broadcast_to(spreads, centres.shape)
    except ValueError:
        raise ValueError(
            f"{other} has shape {spreads.shape}, which does not fit {name}, {centres.shape}"
        ) from None
