"""Functions with known optima: BBOB with one objective, ZDT with two and DTLZ with three."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benches.quality.cache import cached_array
from benches.quality.task import Objective, Problem, Task
from paretune import Float, is_nondominated

BBOB_FUNCTIONS = (1, 8, 10, 15, 21)
BBOB_DIMENSIONS = (6, 19)
BBOB_BOUND = 5.0
# ZDT's usual 30 settings suit thousands of evaluations, not a hundred.
FRONT_DIMENSION = 8
TYPICAL_SAMPLES = 2000
FRONT_SAMPLES = 40_000


def _bbob_objective(function: int, dimension: int, seed: int) -> Objective:
    """Each seed gets its own instance, so that no method gains from where one optimum lies."""
    import cocoex

    instance = cocoex.BareProblem("bbob", function, dimension, seed + 1)
    optimum = instance.best_value()
    return lambda params: [instance([params[f"x{i}"] for i in range(dimension)]) - optimum]


def _bbob(function: int, dimension: int) -> Problem:
    space = {f"x{i}": Float(-BBOB_BOUND, BBOB_BOUND) for i in range(dimension)}
    objective = partial(_bbob_objective, function, dimension)

    def median() -> np.ndarray:
        instances = [objective(seed) for seed in range(10)]
        points = np.random.default_rng(0).uniform(-BBOB_BOUND, BBOB_BOUND, (TYPICAL_SAMPLES, dimension))
        values = [instances[i % 10](dict(zip(space, x, strict=True))) for i, x in enumerate(points)]
        return np.median(values, axis=0)

    return Problem(space, objective, np.zeros((1, 1)), cached_array(f"bbob{function}-{dimension}d", median))


# Each function takes one point, or one row per setting with a column per point.
def _zdt(shape: Callable[[np.ndarray, np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    g = 1 + 9 * x[1:].mean(axis=0)
    return np.array([x[0], g * shape(x[0], x[0] / g)])


def _dtlz2(x: np.ndarray) -> np.ndarray:
    radius = 1 + ((x[2:] - 0.5) ** 2).sum(axis=0)
    up, around = x[:2] * np.pi / 2
    return radius * np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])


def _dtlz7(x: np.ndarray) -> np.ndarray:
    g = 1 + 9 * x[2:].mean(axis=0)
    return np.array([x[0], x[1], 3 * (1 + g) - (x[:2] * (1 + np.sin(3 * np.pi * x[:2]))).sum(axis=0)])


# name: function, number of objectives, and the value of the trailing settings on the front
FRONT_FUNCTIONS = {
    "zdt1": (partial(_zdt, lambda f, ratio: 1 - np.sqrt(ratio)), 2, 0.0),
    "zdt2": (partial(_zdt, lambda f, ratio: 1 - ratio**2), 2, 0.0),
    "zdt3": (partial(_zdt, lambda f, ratio: 1 - np.sqrt(ratio) - ratio * np.sin(10 * np.pi * f)), 2, 0.0),
    "dtlz2": (_dtlz2, 3, 0.5),
    "dtlz7": (_dtlz7, 3, 0.0),
}


def _front_problem(name: str) -> Problem:
    function, objectives, optimal_tail = FRONT_FUNCTIONS[name]
    space = {f"x{i}": Float(0.0, 1.0) for i in range(FRONT_DIMENSION)}

    def front() -> np.ndarray:
        axis = np.linspace(0, 1, round(FRONT_SAMPLES ** (1 / (objectives - 1))))
        head = np.reshape(np.meshgrid(*[axis] * (objectives - 1)), (objectives - 1, -1))
        tail = np.full((FRONT_DIMENSION - len(head), head.shape[1]), optimal_tail)
        values = function(np.vstack([head, tail])).T
        return values[is_nondominated(values)]

    uniform = np.random.default_rng(0).random((FRONT_DIMENSION, TYPICAL_SAMPLES))
    return Problem(
        space,
        lambda seed: lambda params: function(np.array([params[setting] for setting in space])).tolist(),
        cached_array(f"{name}-front", front),
        np.median(function(uniform), axis=1),
    )


TASKS = [
    *(
        Task(f"bbob{function}-{dimension}d", f"bbob-{dimension}d", 1, partial(_bbob, function, dimension))
        for dimension in BBOB_DIMENSIONS
        for function in BBOB_FUNCTIONS
    ),
    *(
        Task(name, name[:-1], objectives, partial(_front_problem, name))
        for name, (_, objectives, _) in FRONT_FUNCTIONS.items()
    ),
]
