"""The other libraries' evolutionary methods, at their defaults. Each searches until its run ends it."""

import numpy as np

from benches.suites.task import EQUALITY_TOLERANCE, Run

FOREVER = 10**8
POPULATION = 100
DE_POPULATION = 50


def modcma_bipop(run: Run, seed: int) -> None:
    from modcma import c_maes

    task = run.task
    c_maes.utils.set_seed(seed + 1)
    modules = c_maes.parameters.Modules()
    modules.active = True
    modules.restart_strategy = c_maes.options.RestartStrategy.BIPOP
    modules.bound_correction = c_maes.options.CorrectionMethod.MIRROR
    modules.center_placement = c_maes.options.CenterPlacement.UNIFORM
    sigma = float((task.upper - task.lower).mean() / 4)
    middle = (task.lower + task.upper) / 2
    settings = c_maes.parameters.Settings(
        task.width, modules, budget=run.budget, sigma0=sigma, x0=middle, lb=task.lower, ub=task.upper
    )
    c_maes.ModularCMAES(c_maes.Parameters(settings)).run(lambda x: run.point(x)[0])


def cma_ipop(run: Run, seed: int) -> None:
    import cma

    task, rng = run.task, np.random.default_rng(seed)
    margin = 0.499 * np.isfinite(task.levels)
    options = {
        "bounds": [task.lower - margin, task.upper + margin],
        "CMA_stds": task.upper - task.lower + 2 * margin,
        "integer_variables": list(range(task.integers)),
        "seed": seed + 1,
        "verbose": -9,
    }
    cma.fmin2(
        lambda x: run.point(np.where(margin, np.round(x), x))[0],
        lambda: rng.uniform(task.lower, task.upper),
        0.25,
        options,
        restarts=20,
    )


class _PygmoProblem:
    def __init__(self, run: Run) -> None:
        self.run = run

    def __deepcopy__(self, _: object) -> "_PygmoProblem":
        return self

    def fitness(self, x: np.ndarray) -> np.ndarray:
        return self.run.point(x)

    def batch_fitness(self, x: np.ndarray) -> np.ndarray:
        return self.run.batch(x.reshape(-1, self.run.task.width)).ravel()

    def get_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.run.task.lower, self.run.task.upper

    def get_nobj(self) -> int:
        return self.run.task.objectives

    def get_nec(self) -> int:
        return self.run.task.equalities

    def get_nic(self) -> int:
        return self.run.task.inequalities


def _evolve(method: object, size: int, run: Run, seed: int) -> None:
    """A method that has converged starts again with a new population."""
    import pygmo

    problem = pygmo.problem(_PygmoProblem(run))
    problem.c_tol = [EQUALITY_TOLERANCE] * run.task.equalities + [0] * run.task.inequalities
    algorithm = pygmo.algorithm(method)
    for restart in range(FOREVER):
        algorithm.evolve(pygmo.population(problem, size, seed=1000 * seed + restart))


def pygmo_sade(run: Run, seed: int) -> None:
    import pygmo

    _evolve(pygmo.sade(FOREVER, ftol=1e-10, xtol=1e-10, seed=seed), DE_POPULATION, run, seed)


def pygmo_penalty_de(run: Run, seed: int) -> None:
    import pygmo

    method = pygmo.cstrs_self_adaptive(FOREVER, pygmo.de(1, ftol=0, xtol=0, seed=seed), seed=seed)
    _evolve(method, DE_POPULATION, run, seed)


def pygmo_nsga2(run: Run, seed: int) -> None:
    import pygmo

    method = pygmo.nsga2(FOREVER, m=1 / run.task.width, seed=seed)
    method.set_bfe(pygmo.bfe(pygmo.member_bfe()))
    _evolve(method, POPULATION, run, seed)


def pygmo_moead(run: Run, seed: int) -> None:
    import pygmo

    # The grid of weights for three objectives has no size of 100.
    _evolve(pygmo.moead(FOREVER, seed=seed), POPULATION if run.task.objectives == 2 else 105, run, seed)


def _pymoo(method: object, run: Run, seed: int) -> None:
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    task = run.task

    class Adapter(Problem):
        def _evaluate(self, x, out):
            values = run.batch(x.astype(float))
            out["F"] = values[:, : task.objectives]
            out["G"] = task.constraints(values)

    sizes = {"n_obj": task.objectives, "n_ieq_constr": 2 * task.equalities + task.inequalities}
    problem = Adapter(n_var=task.width, xl=task.lower, xu=task.upper, **sizes)
    minimize(problem, method, ("n_eval", FOREVER), seed=seed)


def pymoo_ga(run: Run, seed: int) -> None:
    """NSGA-II for several objectives. Bits get the operators of pymoo's own knapsack example."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.operators.crossover.pntx import TwoPointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling

    bits = {
        "sampling": BinaryRandomSampling(),
        "crossover": TwoPointCrossover(),
        "mutation": BitflipMutation(),
    }
    _pymoo((GA if run.task.objectives == 1 else NSGA2)(**(bits if run.task.integers else {})), run, seed)


def pymoo_de(run: Run, seed: int) -> None:
    from pymoo.algorithms.soo.nonconvex.de import DE

    _pymoo(DE(variant="DE/rand/1/bin", CR=0.9), run, seed)


PEERS = {
    "modcma-bipop": modcma_bipop,
    "cma": cma_ipop,
    "pygmo-sade": pygmo_sade,
    "pygmo-penalty-de": pygmo_penalty_de,
    "pygmo-nsga2": pygmo_nsga2,
    "pygmo-moead": pygmo_moead,
    "pymoo-ga": pymoo_ga,
    "pymoo-de": pymoo_de,
}
