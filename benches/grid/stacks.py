"""Stacks of small sets in one call, beside NumPy on the whole stack at once."""

import functools
import itertools

import numpy as np

import paretune as pt
from benches.grid.hypervolume import with_reference
from benches.grid.kernel import Kernel, Peer


def dominance(stack: np.ndarray) -> np.ndarray:
    """Whether row i dominates row j in set k, at [i, j, k]. With the sets last, inner loops are long."""
    columns = np.ascontiguousarray(stack.T)
    no_worse = functools.reduce(np.logical_and, (column[:, None] <= column for column in columns))
    return no_worse & ~no_worse.swapaxes(0, 1)


def numpy_filter(stack: np.ndarray) -> np.ndarray:
    return ~dominance(stack).any(axis=0).T


def numpy_rank(stack: np.ndarray) -> np.ndarray:
    dominates = dominance(stack)
    remaining = dominates.any(axis=0)
    ranks = remaining.astype(np.int64)
    while (remaining := (dominates & remaining[:, None]).any(axis=0)).any():
        ranks += remaining
    return ranks.T


def numpy_areas(problem: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    stack, (right, top) = problem
    order = np.argsort(stack[:, :, 0], axis=1)
    x, y = (np.take_along_axis(stack[:, :, column], order, axis=1) for column in (0, 1))
    return (np.diff(x, axis=1, append=right) * (top - np.minimum.accumulate(y, axis=1))).sum(axis=1)


def numpy_inclusion_exclusion(problem: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    stack, reference = problem
    edges = np.ascontiguousarray((reference - stack).transpose(1, 2, 0))
    common, signs = np.empty((2 ** len(edges), *edges.shape[1:])), np.empty(2 ** len(edges))
    common[0], signs[0] = np.inf, -1
    for count, box in zip((2**row for row in itertools.count()), edges, strict=False):
        np.minimum(common[:count], box, out=common[count : 2 * count])
        signs[count : 2 * count] = -signs[:count]
    return signs[1:] @ common[1:].prod(axis=1)


KERNELS = [
    Kernel("rank", pt.pareto_rank, [Peer("numpy", numpy_rank)]),
    Kernel("filter", pt.is_nondominated, [Peer("numpy", numpy_filter)]),
    Kernel(
        "hypervolume",
        lambda problem: pt.hypervolume(*problem),
        [
            Peer("numpy, sorting", numpy_areas, lambda cell: cell.m == 2),
            Peer("numpy, subsets", numpy_inclusion_exclusion, lambda cell: cell.n <= 10),
        ],
        agree=lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-9, atol=0),
        prepare=lambda stack: (stack, with_reference(np.vstack(stack))[1]),
    ),
]
