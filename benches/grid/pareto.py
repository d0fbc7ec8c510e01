"""Ranking, filtering and crowding distances, and their peers."""

import moocore
import numpy as np
import pygmo
from paretoset import paretoset
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance

import paretune as pt
from benches.grid.kernel import Kernel, Peer

#: Libraries break ties in their own ways, which changes crowding distances.
FRONTS_WITHOUT_TIES = ("sphere", "simplex", "inverted", "helix", "bent-surface", "solid", "patches")


def pygmo_mask(points: np.ndarray) -> np.ndarray:
    mask = np.zeros(len(points), dtype=bool)
    mask[pygmo.non_dominated_front_2d(points)] = True
    return mask


KERNELS = [
    Kernel(
        "rank",
        pt.pareto_rank,
        [
            Peer("moocore", moocore.pareto_rank),
            # Its memory is quadratic.
            Peer("pygmo", lambda points: pygmo.fast_non_dominated_sorting(points)[3], lambda c: c.n <= 100),
        ],
    ),
    Kernel(
        "filter",
        pt.is_nondominated,
        [
            Peer("moocore", lambda points: moocore.is_nondominated(points, keep_weakly=True)),
            Peer("paretoset", lambda points: paretoset(points, distinct=False)),
            Peer("pygmo", pygmo_mask, lambda cell: cell.m == 2 and cell.n <= 1000),
        ],
    ),
    Kernel(
        "crowding",
        pt.crowding_distance,
        [
            Peer("pymoo", lambda points: calc_crowding_distance(points) * points.shape[1]),
            Peer("pygmo", pygmo.crowding_distance, lambda cell: cell.n <= 1000),
        ],
        agree=np.allclose,
        covers=lambda cell: cell.shape in FRONTS_WITHOUT_TIES and cell.m * cell.n <= 3_000_000,
    ),
]
