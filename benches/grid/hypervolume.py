"""Hypervolumes and contributions, and their peers."""

from typing import NamedTuple, Self

import hvwfg
import moocore
import numpy as np
import pygmo

import paretune as pt
from benches.grid.kernel import Cell, Kernel, Peer

Problem = tuple[np.ndarray, np.ndarray]

#: By objectives, about the largest front whose hypervolume some peer finds within a minute.
MAX_FRONT = {2: 10**6, 3: 10**6, 4: 10**5, 5: 10**4, 6: 10**3, 7: 10**3, 8: 100, 9: 100, 10: 100}
#: The same for uniform points and their like, of which few are on the front.
MAX_CLOUD = {2: 10**6, 3: 10**6, 4: 10**6, 5: 10**6, 6: 10**6, 7: 10**4, 8: 10**3, 9: 10**3, 10: 100}
CLOUDS = ("uniform", "integers", "sorted", "reversed", "lognormal")
#: These have one distinct point on the front.
TRIVIAL = ("chain", "equal")
#: Fronts of one or two dimensions are easy in more objectives too.
THIN = ("curve", "powers", "helix", "bent", "surface")


def with_reference(points: np.ndarray) -> Problem:
    return points, 1.1 * points.max(axis=0)


def is_feasible(cell: Cell) -> bool:
    if cell.shape in TRIVIAL or (cell.shape.startswith(THIN) and cell.m <= 10 and cell.n <= 500):
        return True
    return cell.n <= (MAX_CLOUD if cell.shape in CLOUDS else MAX_FRONT).get(cell.m, 0)


def numpy_area(problem: Problem) -> float:
    points, (right, top) = problem
    x, y = points[np.argsort(points[:, 0])].T
    return float(np.diff(x, append=right) @ (top - np.minimum.accumulate(y)))


class Contributions(NamedTuple):
    points: np.ndarray
    reference: np.ndarray
    #: moocore's fast default ignores dominated rows, so it gives our result only where there are none.
    is_front: bool

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        return cls(*with_reference(points), bool(pt.is_nondominated(points).all()))


def our_contributions(problem: Contributions) -> tuple[np.ndarray, Contributions]:
    return pt.hypervolume_contributions(problem.points, problem.reference), problem


def moocore_contributions(problem: Contributions) -> np.ndarray:
    return moocore.hv_contributions(problem.points, problem.reference, ignore_dominated=problem.is_front)


def contributions_agree(ours: tuple[np.ndarray, Contributions], theirs: np.ndarray) -> bool:
    """Peers subtract volumes as large as the whole, and moocore rounds small differences to 0."""
    contributions, (points, reference, _) = ours
    rounding = 1e-13 * np.prod(reference - points.min(axis=0))
    return np.allclose(contributions, theirs, rtol=1e-6, atol=max(2e-8, rounding))


KERNELS = [
    Kernel(
        "hypervolume",
        lambda problem: pt.hypervolume(*problem),
        [
            Peer("moocore", lambda problem: moocore.hypervolume(*problem)),
            Peer("numpy", numpy_area, lambda cell: cell.m == 2),
            # It sorts its input in place, and its memory is quadratic.
            Peer("hvwfg", lambda p: hvwfg.wfg(p[0].copy(), p[1]), lambda c: c.m >= 4 and c.n <= 10_000),
            Peer("pygmo", lambda problem: pygmo.hypervolume(problem[0]).compute(problem[1])),
        ],
        agree=lambda ours, theirs: np.isclose(ours, theirs, rtol=1e-9, atol=0),
        prepare=with_reference,
        covers=is_feasible,
    ),
    Kernel(
        "contributions",
        our_contributions,
        [
            Peer("moocore", moocore_contributions),
            Peer("pygmo", lambda problem: pygmo.hypervolume(problem[0]).contributions(problem[1])),
        ],
        agree=contributions_agree,
        prepare=Contributions.of,
        covers=is_feasible,
    ),
]
