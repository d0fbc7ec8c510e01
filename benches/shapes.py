"""The shapes of input, each a function of a generator, `n` and `m`."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Shape = Callable[[Generator, int, int], np.ndarray]

#: The evaluations of a recorded run, and the size of its generations.
RUN_LENGTH = 12_000
POPULATION = 200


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


def on_sphere(angles: np.ndarray) -> np.ndarray:
    """The points of DTLZ2's front at these m - 1 angles."""
    ones = np.ones((len(angles), 1))
    return (np.hstack([ones, np.cos(angles).cumprod(axis=1)]) * np.hstack([np.sin(angles), ones]))[:, ::-1]


def manifold(dimensions: int) -> Shape:
    """A part of the sphere with fewer dimensions. With one, it is the front of DTLZ5."""

    def shape(random: Generator, n: int, m: int) -> np.ndarray:
        angles = np.full((n, m - 1), np.pi / 4)
        angles[:, :dimensions] = np.pi / 2 * uniform(random, n, min(dimensions, m - 1))
        return on_sphere(angles).copy()

    return shape


def powers(random: Generator, n: int, m: int) -> np.ndarray:
    """A curve along which half of the objectives rise and half fall."""
    t = uniform(random, n, 1)
    return np.where(np.arange(m) < m // 2, t, 1 - t) ** random.uniform(0.5, 2, m)


def distances(dimensions: int) -> Shape:
    """Distances to m targets from points between them: a bent curve or surface, as in facility location."""

    def shape(random: Generator, n: int, m: int) -> np.ndarray:
        targets = uniform(random, m, dimensions)
        points = random.dirichlet(np.full(m, 0.3), n) @ targets
        return np.linalg.norm(points[:, None] - targets, axis=2)

    return shape


def clusters(random: Generator, n: int, m: int) -> np.ndarray:
    return sphere(random, 8, m)[random.integers(0, 8, n)] + random.normal(0, 0.02, (n, m))


def patches(random: Generator, n: int, m: int) -> np.ndarray:
    """Clusters that lie on the sphere, so that none of their points is dominated."""
    points = np.abs(clusters(random, n, m))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def helix(random: Generator, n: int, m: int) -> np.ndarray:
    """A curve whose first two objectives conflict, and whose others wave."""
    t = uniform(random, n, 1)
    return np.hstack([t, 1 - t, 1 + np.sin(random.uniform(2, 9, m - 2) * t + random.uniform(0, 6, m - 2))])


def lattice(random: Generator, n: int, m: int) -> np.ndarray:
    """Points of the simplex on a grid, as methods with reference directions find them. Many values tie."""
    steps = m + round(2 * n ** (1 / (m - 1)))
    return random.multinomial(steps, simplex(random, n, m)) / steps


def metrics(random: Generator, n: int, m: int) -> np.ndarray:
    """A tuning log: rounded errors that fall with a model's size, and costs that rise with it."""
    size = random.standard_normal((n, 1))
    noise = random.normal(0, 0.3, (n, m))
    return np.where(np.arange(m) % 2, np.exp(2 * size + noise), (0.2 / (1 + np.exp(size + noise))).round(3))


@functools.cache
def recorded_run(problem: str, m: int) -> np.ndarray:
    """Every evaluation of pymoo's NSGA-II on a test problem, in order."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    generations = []
    minimize(
        get_problem(problem, n_var=4 * m, n_obj=m),
        NSGA2(POPULATION, eliminate_duplicates=False),
        ("n_eval", RUN_LENGTH),
        seed=0,
        callback=lambda algorithm: generations.append(algorithm.off.get("F")),
    )
    return np.vstack(generations)


def run(problem: str) -> Shape:
    """Consecutive evaluations of a real search, at most `RUN_LENGTH` of them."""
    return lambda random, n, m: recorded_run(problem, m)[random.integers(RUN_LENGTH - n + 1) :][:n].copy()


def shuffled(shape: Shape) -> Shape:
    """The same with the columns in a random order, which differs from one input to the next."""
    return lambda random, n, m: shape(random, n, m)[:, random.permutation(m)].copy()


def noisy(shape: Shape) -> Shape:
    return lambda random, n, m: shape(random, n, m) * random.normal(1, 0.003, (n, m))


#: The shapes of the literature's benchmarks.
CLASSIC: dict[str, Shape] = {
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
#: What users bring. The kernels were tuned on these and on the classic shapes.
PRACTICAL: dict[str, Shape] = {
    "curve": manifold(1),
    "curve-mirrored": lambda random, n, m: manifold(1)(random, n, m)[:, ::-1].copy(),
    "curve-shuffled": shuffled(manifold(1)),
    "curve-noisy": noisy(manifold(1)),
    "powers": powers,
    "bent-curve": distances(1),
    "surface": manifold(2),
    "clusters": clusters,
    "cauchy": lambda random, n, m: random.standard_cauchy((n, m)),
    "dtlz2-run": run("dtlz2"),
    "dtlz5-run": run("dtlz5"),
}
#: More of the same kinds, on which no kernel was tuned.
HELD_OUT: dict[str, Shape] = {
    "helix": shuffled(helix),
    "powers-noisy": shuffled(noisy(powers)),
    "bent-surface": distances(2),
    "solid": shuffled(manifold(3)),
    "patches": patches,
    "lattice": lattice,
    "metrics": shuffled(metrics),
    "dtlz7-run": shuffled(run("dtlz7")),
    "wfg3-run": run("wfg3"),
}
SHAPES = CLASSIC | PRACTICAL | HELD_OUT
GROUPS = {"classic": CLASSIC, "practical": PRACTICAL, "held-out": HELD_OUT}
