"""Pools of candidates for a model to score."""

from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.kernels.gp import perturb
from paretune.samplers.base.problem import Problem
from paretune.space import Cells, Space


class CandidatePool(NamedTuple):
    """Distinct settings that may be proposed, and their unit codes, which are NaN where inactive."""

    cells: Cells
    unit: Floats


def pool_near(problem: Problem, unit: Floats) -> CandidatePool:
    """Snap unit codes to settings, and keep those that are untried and within the known limits."""
    cells = problem.untried.within_rules(problem.space.decode(unit))
    cells = cells[problem.untried.mask(cells)]
    return CandidatePool(cells, problem.space.encode(cells))


def uniform_pool(problem: Problem, count: int, rng: "np.random.Generator") -> CandidatePool:
    """Draw up to `count` of the settings that are left. It is empty only if none is."""
    cells = problem.untried.uniform(count, rng)
    return CandidatePool(cells, problem.space.encode(cells))


def table_pool(problem: Problem, limit: int, rng: "np.random.Generator") -> CandidatePool | None:
    """Return the open rows of a lookup table, or `limit` of them at random; None if there is no table."""
    if problem.untried.table is None:
        return None
    cells = problem.untried.table.sample(limit, rng)
    return CandidatePool(cells, problem.space.encode(cells))


def perturbed(
    space: Space,
    centres: Floats,
    deviation: Floats | float,
    probability: Floats | float,
    rng: "np.random.Generator",
    *,
    clip: bool = False,
) -> Floats:
    """Return a neighbour of each row of unit codes.

    Each active setting moves with `probability`, and at least one does; that and `deviation` are one number,
    or one per row. A number takes a normal step, of at least one value if it is discrete, and a `Choice`
    takes another value. A step past an end is reflected, or with `clip` stops there. Inactive settings get
    random codes, in case a move switches them on.
    """
    return perturb(
        np.ascontiguousarray(centres),
        levels=space.levels,
        is_choice=space.is_choice,
        deviations=np.full(len(centres), deviation, dtype=np.float64),
        probabilities=np.full(len(centres), probability, dtype=np.float64),
        clip=clip,
        seed=int(rng.integers(2**63)),
    )
