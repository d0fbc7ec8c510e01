"""The cubic RBF from its definition: the full indefinite system, solved by Gaussian elimination."""

import math
from decimal import Decimal, localcontext
from statistics import fmean

FLAT = 1e-9


def cubic_rbf(x, y):
    """Return the interpolant of one output as a function of a point. Equal points are averaged."""
    values = {}
    for point, value in zip(x, y, strict=True):
        values.setdefault(tuple(point), []).append(value)
    centres = list(values)
    directions = _hull_directions(centres)

    def tail(point):
        return [1.0] + [_dot(_minus(point, centres[0]), direction) for direction in directions]

    def basis(point):
        return [math.dist(point, centre) ** 3 for centre in centres] + tail(point)

    side_conditions = [
        [*row, *[0.0] * (len(directions) + 1)] for row in zip(*map(tail, centres), strict=True)
    ]
    coefficients = _solve(
        [basis(centre) for centre in centres] + side_conditions,
        [fmean(group) for group in values.values()] + [0.0] * len(side_conditions),
    )
    return lambda point: _dot(coefficients, basis(point))


def precise_predictions(x, y, queries):
    """Return the interpolant's values from 80 digits, for distinct points that span all directions."""

    def basis(point):
        differences = (_minus(point, centre) for centre in centres)
        return [sum(value**2 for value in own).sqrt() ** 3 for own in differences] + [Decimal(1), *point]

    with localcontext(prec=80):
        centres, points = ([list(map(Decimal, row)) for row in rows] for rows in (x, queries))
        top = [basis(centre) for centre in centres]
        zeros = [Decimal(0)] * (len(centres[0]) + 1)
        sides = [[*column, *zeros] for column in list(zip(*top, strict=True))[len(centres) :]]
        coefficients = _solve(top + sides, [*map(Decimal, y), *zeros])
        return [
            float(sum(a * b for a, b in zip(coefficients, basis(point), strict=True))) for point in points
        ]


def _hull_directions(points):
    """Return an orthonormal basis of the directions in which the points vary."""
    directions = []
    for point in points:
        rest = _minus(point, points[0])
        for direction in directions:
            rest = _minus(rest, [_dot(rest, direction) * value for value in direction])
        if (length := math.hypot(*rest)) > FLAT:
            directions.append([value / length for value in rest])
    return directions


def _solve(matrix, right):
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for column in range(len(rows)):
        pivot = max(range(column, len(rows)), key=lambda row: abs(rows[row][column]))
        rows[column], rows[pivot] = rows[pivot], rows[column]
        rows[column] = [value / rows[column][column] for value in rows[column]]
        for index, row in enumerate(rows):
            if index != column:
                rows[index] = _minus(row, [row[column] * value for value in rows[column]])
    return [row[-1] for row in rows]


def _dot(a, b):
    return math.fsum(p * q for p, q in zip(a, b, strict=True))


def _minus(a, b):
    return [p - q for p, q in zip(a, b, strict=True)]
