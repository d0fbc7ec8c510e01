"""IGD, IGD+ and the epsilon indicator by their definitions. Every column is minimised unless told."""

import math


def least(cost, points, target):
    return min((cost(point, target) for point in points), default=math.inf)


def igd(points, reference):
    return sum(least(math.dist, points, target) for target in reference) / len(reference)


def igd_plus(points, reference):
    def shortfall(point, target):
        return math.hypot(*(max(a - r, 0) for a, r in zip(point, target, strict=True)))

    return sum(least(shortfall, points, target) for target in reference) / len(reference)


def epsilon_additive(points, reference):
    def amount(point, target):
        return max(a - r for a, r in zip(point, target, strict=True))

    return max(least(amount, points, target) for target in reference)


def epsilon_multiplicative(points, reference, maximize):
    def factor(point, target):
        return max(r / a if flip else a / r for a, r, flip in zip(point, target, maximize, strict=True))

    return max(least(factor, points, target) for target in reference)
