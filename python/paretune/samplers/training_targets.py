"""Training targets for the models that predict values without an uncertainty."""

from typing import NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.pareto import crowding_distance, is_nondominated
from paretune.samplers.base.observed import Results
from paretune.samplers.base.problem import Problem
from paretune.surrogates.targets import LARGEST, Warp, clip_outliers

# See `Warp.of`. Drawing in the bad losses keeps them from bending a model near the good ones.
WARP_SHARE = 0.5
# A larger front is thinned, so that comparing candidates with it stays cheap.
MAX_LEADERS = 64
# In units of the median excess, squashed by asinh.
MAX_EXCESS = 4.0


class TrainingTargets(NamedTuple):
    """What a model is to learn from some results, and which of them lead."""

    #: (n, m) finite losses in their own units; a failed trial has the worst.
    losses: Floats
    #: (n, m + limits): the losses, warped so that the best is 0 and the median 1, and then the excesses
    #: over those limits that no formula gives.
    targets: Floats
    #: The rows on the front within the limits; if there is none, the row that misses them by least.
    leaders: Indices
    is_feasible: bool

    @classmethod
    def of(cls, problem: Problem, results: Results) -> Self:
        losses = clip_outliers(problem.final_losses(results))
        unit = np.log1p(1 / WARP_SHARE)
        columns = [Warp.of(column, WARP_SHARE).forward(column) / unit for column in losses.T]
        for limit, excesses in zip(problem.goal.limits, results.excesses.T, strict=True):
            if limit.metric not in problem.known:
                columns.append(_squashed(excesses))
        feasible = np.flatnonzero(results.violations == 0)
        leaders = _front(losses, feasible) if len(feasible) else np.array([results.violations.argmin()])
        return cls(losses, np.column_stack(columns), leaders, len(feasible) > 0)


def margins(predicted: Floats, front: Floats) -> Floats:
    """Return how far each row lies behind the front: what all its objectives must gain to reach it.

    It is negative for a row that is better than each point of the front in some objective.
    """
    gaps = predicted[:, 0] - front[:, 0, None]
    for column in range(1, front.shape[1]):
        np.minimum(gaps, predicted[:, column] - front[:, column, None], out=gaps)
    return np.asarray(gaps.max(axis=0))


def predicted_violations(predicted: Floats, objective_count: int) -> Floats:
    """Return the total excess over the limits, from rows that are laid out like `TrainingTargets.targets`."""
    return np.asarray(np.maximum(predicted[:, objective_count:], 0).sum(axis=1))


def _front(losses: Floats, rows: Indices) -> Indices:
    if losses.shape[1] == 1:
        return rows[[losses[rows, 0].argmin()]]
    rows = rows[is_nondominated(losses[rows])]
    if len(rows) > MAX_LEADERS:
        rows = rows[np.argsort(-crowding_distance(losses[rows]), kind="stable")[:MAX_LEADERS]]
    return rows


def _squashed(excesses: Floats) -> Floats:
    """Bound the excesses over one limit, and keep their signs. An unmeasured one counts as past it."""
    sizes = np.abs(excesses[np.isfinite(excesses) & (excesses != 0)]).clip(max=LARGEST)
    with np.errstate(over="ignore"):
        squashed = np.arcsinh(excesses / (np.median(sizes) if len(sizes) else 1.0))
    return np.where(np.isnan(squashed), 1.0, squashed.clip(-MAX_EXCESS, MAX_EXCESS))
