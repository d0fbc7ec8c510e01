"""What a point adds to a front, by the definitions, on lists of rows."""

import math


def unit_scaled(points):
    columns = []
    for column in zip(*points, strict=True):
        finite = [value for value in column if math.isfinite(value)] or [0]
        low, span = min(finite), max(finite) - min(finite) or 1
        columns.append([0.5 + math.copysign(1, v) if math.isinf(v) else (v - low) / span for v in column])
    return list(zip(*columns, strict=True))


def lead(point, rivals):
    return min(math.hypot(*(max(r - p, 0) for p, r in zip(point, rival, strict=True))) for rival in rivals)


def worth(point, others):
    """Return a point's hypervolume contribution for two objectives, and its lead for more."""
    if len(point) > 2:
        point, *others = ([value + 0.15 * sum(row) / len(row) for value in row] for row in [point, *others])
        return lead(point, others)
    right = min((x for x, _ in others if x > point[0]), default=math.inf)
    above = min((y for _, y in others if y > point[1]), default=math.inf)
    return (right - point[0]) * (above - point[1])
