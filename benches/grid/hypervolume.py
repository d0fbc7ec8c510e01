"""Hypervolumes and contributions, and their peers."""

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
FRONTS = ("sphere", "simplex", "inverted")
#: These have one distinct point on the front.
TRIVIAL = ("chain", "equal")


def with_reference(points: np.ndarray) -> Problem:
    return points, 1.1 * points.max(axis=0)


def is_feasible(cell: Cell) -> bool:
    return cell.shape in TRIVIAL or cell.n <= (MAX_FRONT if cell.shape in FRONTS else MAX_CLOUD).get(
        cell.m, 0
    )


def numpy_area(problem: Problem) -> float:
    points, (right, top) = problem
    x, y = points[np.argsort(points[:, 0])].T
    return float(np.diff(x, append=right) @ (top - np.minimum.accumulate(y)))


def our_contributions(problem: Problem) -> tuple[np.ndarray, Problem]:
    return pt.hypervolume_contributions(*problem), problem


def moocore_contributions(problem: Problem) -> np.ndarray:
    return moocore.hv_contributions(*problem, ignore_dominated=False)


def contributions_agree(ours: tuple[np.ndarray, Problem], theirs: np.ndarray) -> bool:
    """Peers subtract volumes as large as the whole, and moocore rounds small differences to 0."""
    contributions, (points, reference) = ours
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
            # Its fast default ignores dominated rows, so it gives our result only where there are none.
            Peer("moocore, front", lambda p: moocore.hv_contributions(*p), lambda c: c.shape in FRONTS),
            Peer("pygmo", lambda problem: pygmo.hypervolume(problem[0]).contributions(problem[1])),
            Peer("moocore", moocore_contributions, lambda cell: cell.shape not in FRONTS),
        ],
        agree=contributions_agree,
        prepare=with_reference,
        covers=is_feasible,
    ),
]
