"""The shapes of input, each a function of a generator, `n` and `m`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator


def uniform(random: Generator, n: int, m: int) -> np.ndarray:
    return random.random((n, m))


def sphere(random: Generator, n: int, m: int) -> np.ndarray:
    points = np.abs(random.standard_normal((n, m)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def simplex(random: Generator, n: int, m: int) -> np.ndarray:
    points = random.standard_exponential((n, m))
    return points / points.sum(axis=1, keepdims=True)


def ascending(random: Generator, n: int, m: int) -> np.ndarray:
    """Uniform points in lexicographic order."""
    points = uniform(random, n, m)
    points[:, 0].sort()
    return points


SHAPES: dict[str, Callable[[Generator, int, int], np.ndarray]] = {
    "uniform": uniform,
    "sphere": sphere,
    "simplex": simplex,
    "inverted": lambda random, n, m: 1 - sphere(random, n, m),
    "integers": lambda random, n, m: random.integers(0, 10, (n, m)).astype(float),
    "sorted": ascending,
    "reversed": lambda random, n, m: ascending(random, n, m)[::-1].copy(),
    "chain": lambda random, n, m: (random.permutation(n)[:, None] + uniform(random, n, m)) / n,
    "lognormal": lambda random, n, m: random.lognormal(0, 4, (n, m)),
    "equal": lambda random, n, m: np.tile(random.random(m), (n, 1)),
}
