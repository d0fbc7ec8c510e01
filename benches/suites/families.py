"""The test problems by family, and the peers that run on each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benches.suites import engineering
from benches.suites.task import Task

PRECISION = 1e-8
CEC2006_PRECISION = 1e-4
# About the largest value of any objective on each front.
MW_NADIRS = {"mw1": 1, "mw2": 1, "mw4": 1, "mw5": 1, "mw7": 1.15, "mw9": 1, "mw10": 1.2, "mw11": 2.1}


class Family(NamedTuple):
    tasks: dict[str, Callable[[], Task]]
    peers: list[str]
    #: Whether the defaults were chosen without a look at this family.
    is_set_aside: bool = False


def _coco(suite: str, function: int, width: int, **known: Any) -> Task:
    import cocoex

    problem = cocoex.Suite(suite, "instances: 1", f"dimensions: {width} function_indices: {function}")[0]
    objectives = problem.number_of_objectives
    return Task(
        problem.lower_bounds.clip(min=-5),
        np.where(problem.lower_bounds < 0, 5.0, problem.upper_bounds),
        problem,
        is_vectorized=False,
        objectives=objectives,
        integers=problem.number_of_integer_variables,
        nadir=problem.largest_fvalues_of_interest if objectives > 1 else None,
        **known,
    )


def bbob(function: int, width: int) -> Task:
    import cocoex

    optimum = cocoex.BareProblem("bbob", function, width, 1).best_value()
    return _coco("bbob", function, width, target=optimum + PRECISION)


def mixint(function: int, width: int) -> Task:
    """The suite scales each function of BBOB by a factor of its own, and the optimum with it."""
    import cocoex

    factors = {1: 1, 2: 1e-3, 3: 0.1, 6: 1e-2, 8: 1e-2, 10: 1e-3, 13: 0.1, 14: 1, 15: 0.1, 17: 10}
    optimum = factors[function] * cocoex.BareProblem("bbob", function, width, 1).best_value()
    return _coco("bbob-mixint", function, width, target=optimum + PRECISION)


def _pygmo(definition: Any, **known: Any) -> Task:
    import pygmo

    problem = pygmo.problem(definition)
    return Task(
        *problem.get_bounds(),
        problem.fitness,
        is_vectorized=False,
        objectives=problem.get_nobj(),
        equalities=problem.get_nec(),
        inequalities=problem.get_nic(),
        **known,
    )


def cec2006(number: int) -> Task:
    import pygmo

    definition = pygmo.cec2006(number)
    optimum = pygmo.problem(definition).fitness(definition.best_known())[0]
    return _pygmo(definition, target=optimum + CEC2006_PRECISION)


def cec2014(number: int) -> Task:
    import pygmo

    return _pygmo(pygmo.cec2014(number, 10), target=100 * number + PRECISION)


def uf(number: int) -> Task:
    import pygmo

    return _pygmo(pygmo.cec2009(number, False, 30), ideal=0.0, nadir=1.0)


def wfg(number: int, objectives: int) -> Task:
    import pygmo

    return _pygmo(pygmo.wfg(number, 24, objectives, 4), ideal=0.0, nadir=2.0 * np.arange(1, objectives + 1))


def pymoo_task(name: str, *arguments: Any, **known: Any) -> Task:
    from pymoo.problems import get_problem

    problem = get_problem(name, *arguments)
    return Task(
        problem.xl,
        problem.xu,
        lambda x: np.hstack(problem.evaluate(x, return_values_of=["F", "G"])),
        objectives=problem.n_obj,
        inequalities=problem.n_ieq_constr,
        **known,
    )


def knapsack(items: int, objectives: int, sacks: int, correlation: float) -> Task:
    """Each sack holds half of the total weight. Profits follow the weights as far as `correlation` says."""
    from scipy.optimize import LinearConstraint, milp

    rng = np.random.default_rng(items)
    weights = rng.integers(10, 101, (items, sacks))
    own = rng.integers(10, 101, (items, objectives))
    profits = np.round(correlation * weights.mean(axis=1, keepdims=True) + (1 - correlation) * own)
    capacities = weights.sum(axis=0) // 2
    matrix = np.hstack([-profits, weights])
    offsets = np.append(np.zeros(objectives), capacities)
    task = Task(
        np.zeros(items),
        np.ones(items),
        lambda x: x @ matrix - offsets,
        objectives=objectives,
        inequalities=sacks,
        integers=items,
    )
    solve = partial(milp, constraints=LinearConstraint(weights.T, ub=capacities), bounds=(0, 1))
    if objectives == 1:
        task.target = round(solve(-profits[:, 0], integrality=1, options={"mip_rel_gap": 0}).fun)
    else:
        ends = np.array([solve(-column).x @ -profits for column in profits.T])
        task.ideal, task.nadir = ends.min(axis=0), ends.max(axis=0)
    return task


def design(name: str) -> Task:
    function, objectives, lower, upper = engineering.PROBLEMS[name]
    return Task(np.array(lower, dtype=float), np.array(upper, dtype=float), function, objectives=objectives)


FAMILIES = {
    "bbob": Family(
        {f"bbob{k}": partial(bbob, k, 10) for k in range(1, 25)}, ["modcma-bipop", "pygmo-sade", "cma"]
    ),
    "mw": Family(
        {name: partial(pymoo_task, name, ideal=0.0, nadir=nadir) for name, nadir in MW_NADIRS.items()},
        ["pymoo-ga"],
    ),
    "cec2006": Family(
        {f"g{k:02}": partial(cec2006, k) for k in (1, 2, 3, 5, 6, 7, 10, 11, 13, 15, 17, 18, 21, 23)},
        ["pygmo-penalty-de", "pymoo-de"],
    ),
    "engineering": Family({name: partial(design, name) for name in engineering.PROBLEMS}, ["pygmo-nsga2"]),
    "uf": Family({f"uf{k}": partial(uf, k) for k in (1, 2, 3, 4, 7, 8)}, ["pygmo-nsga2", "pygmo-moead"]),
    "knapsack": Family(
        {
            "knapsack500": partial(knapsack, 500, 1, 1, 0.0),
            "knapsack100x3": partial(knapsack, 100, 1, 3, 0.5),
            "biknapsack250": partial(knapsack, 250, 2, 2, 0.0),
        },
        ["pymoo-ga"],
    ),
    "mixint": Family({f"mixint{k}": partial(mixint, k, 20) for k in (1, 2, 3, 6, 8, 10, 14, 17)}, ["cma"]),
    "dascmop": Family(
        {
            f"dascmop{k}": partial(pymoo_task, f"dascmop{k}", (0.5, 0.5, 0.5), ideal=0.5, nadir=1.5)
            for k in (1, 2, 4, 7, 9)
        },
        ["pymoo-ga"],
        is_set_aside=True,
    ),
    "wfg": Family(
        {f"wfg{k}-{m}": partial(wfg, k, m) for k, m in [(1, 2), (2, 3), (4, 3), (6, 2), (8, 2), (9, 2)]},
        ["pygmo-nsga2", "pygmo-moead"],
        is_set_aside=True,
    ),
    "biobj": Family(
        {f"biobj{k}": partial(_coco, "bbob-biobj", k, 10) for k in (2, 14, 21, 28, 37, 46)},
        ["pygmo-nsga2", "pygmo-moead"],
        is_set_aside=True,
    ),
    "cec2014": Family(
        {f"cec2014-{k}": partial(cec2014, k) for k in (1, 4, 7, 9, 10, 14, 17, 20)},
        ["modcma-bipop", "pygmo-sade", "cma"],
        is_set_aside=True,
    ),
}
