"""The Pareto kernels by their definitions, on lists of rows."""

import math


def dominates(a, b):
    return a != b and all(x <= y for x, y in zip(a, b, strict=True))


def beats_everywhere(a, b):
    return all(x < y for x, y in zip(a, b, strict=True))


def is_nondominated(points, weak=False):
    beats = beats_everywhere if weak else dominates
    return [not any(beats(other, point) for other in points) for point in points]


def pareto_rank(points):
    """A row's front is one past its dominators' last. They all precede it lexicographically."""
    ranks = {}
    for point in sorted(set(map(tuple, points))):
        ranks[point] = max((rank + 1 for other, rank in ranks.items() if dominates(other, point)), default=0)
    return [ranks[tuple(point)] for point in points]


def crowding_distance(points):
    if len(points) <= 2:
        return [math.inf] * len(points)
    distances = [0.0] * len(points)
    for column in zip(*points, strict=True):
        if min(column) == max(column):
            continue
        order = sorted(range(len(points)), key=column.__getitem__)
        finite = [row for row in order if math.isfinite(column[row])]
        for row in [order[0], order[-1], *finite[:1], *finite[-1:]]:
            distances[row] = math.inf
        if finite and (span := column[finite[-1]] - column[finite[0]]):
            for below, row, above in zip(finite, finite[1:], finite[2:], strict=False):
                distances[row] += (column[above] - column[below]) / span
    return distances
