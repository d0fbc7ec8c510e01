"""The hypervolume kernels by their definitions, on lists of rows, in exact arithmetic.

An infinite coordinate stands as a number so large that any volume which it takes part in overflows a float.
"""

import math
import sys
from fractions import Fraction

HUGE = 2**2500


def exact(value):
    return Fraction(value) if math.isfinite(value) else Fraction(HUGE if value > 0 else -HUGE)


def rounded(volume):
    return float(volume) if volume <= sys.float_info.max else math.inf


def as_boxes(points, reference):
    """Return the edge lengths of each row's box as integers, and the volume of their unit."""
    edges = [[max(exact(r) - exact(x), 0) for x, r in zip(point, reference, strict=True)] for point in points]
    scale = max((edge.denominator for box in edges for edge in box), default=1)
    return [tuple(int(edge * scale) for edge in box) for box in edges], Fraction(1, scale ** len(reference))


def union(boxes):
    """The volume of boxes that share a corner: the sum of what each adds to those before it."""
    total, earlier = 0, []
    for box in sorted(set(boxes), reverse=True):
        if not any(all(map(int.__ge__, other, box)) for other in earlier):
            total += added(box, earlier)
            earlier.append(box)
    return total


def added(box, others):
    return math.prod(box) - union([tuple(map(min, box, other)) for other in others])


def hypervolume(points, reference):
    boxes, unit = as_boxes(points, reference)
    return rounded(union(boxes) * unit)


def hypervolume_contributions(points, reference):
    boxes, unit = as_boxes(points, reference)
    return [rounded(added(box, boxes[:row] + boxes[row + 1 :]) * unit) for row, box in enumerate(boxes)]


def hypervolume_history(points, reference):
    boxes, unit = as_boxes(points, reference)
    history, total = [], 0
    for row, box in enumerate(boxes):
        total += added(box, boxes[:row])
        history.append(rounded(total * unit))
    return history


def gains(points, chosen, reference):
    """What each row would add to the `chosen` ones."""
    boxes, unit = as_boxes(points, reference)
    return [rounded(added(box, [boxes[row] for row in chosen]) * unit) for box in boxes]


def select_subset(points, k, reference):
    chosen = []
    while len(chosen) < min(k, len(points)):
        free = [row for row in range(len(points)) if row not in chosen]
        chosen.append(max(free, key=gains(points, chosen, reference).__getitem__))
    return chosen
