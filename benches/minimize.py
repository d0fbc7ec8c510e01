"""What `minimize` costs outside the objective, beside pymoo and a bare loop over the kernels."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import paretune as pt
from benches.timing import duration, print_table
from paretune.kernels.fitness import fitness_order
from paretune.kernels.variation import OPERATORS, breed

# Objectives, variables, population (None for each side's default), and evaluations.
CASES = [
    (2, 10, None, 20_000),
    (2, 10, None, 200_000),
    (1, 10, None, 20_000),
    (2, 10, 100, 20_000),
    (2, 30, 100, 20_000),
    (2, 10, 400, 100_000),
    (2, 30, 1000, 100_000),
    (2, 1000, 100, 10_000),
    (3, 12, 100, 20_000),
    (1, 10, 10, 30_000),
    (1, 30, 100, 30_000),
    (1, 1000, 24, 10_000),
]
ROUNDS = 3
PYMOO_DEFAULT_POPULATION = 100
# pymoo's cost of a generation does not change as it goes, so it gets few.
PYMOO_GENERATIONS = 10
# Past this, the bare loop for one objective learns a diagonal.
MAX_FULL_VARIABLES = 100


class Problem:
    """A sphere, or DTLZ2's front with its optimum off the centre. It keeps the time that it takes."""

    def __init__(self, m: int, d: int) -> None:
        self.m = m
        self.d = d
        self.seconds = 0.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        start = time.process_time()
        losses = ((x[:, self.m - 1 :] - 0.3) ** 2).sum(axis=1, keepdims=True)
        if self.m > 1:
            angles, ones = x[:, : self.m - 1] * (np.pi / 2), np.ones((len(x), 1))
            cosines = np.hstack([ones, np.cos(angles).cumprod(axis=1)])
            losses = (1 + losses) * cosines * np.hstack([np.sin(angles), ones])
        self.seconds += time.process_time() - start
        return losses


def ours(f: Problem, population: int | None, evaluations: int) -> None:
    pt.minimize(f, (0, np.ones(f.d)), evaluations=evaluations, population=population, seed=0)


def in_a_study(f: Problem, population: int, evaluations: int) -> None:
    names = [f"f{index}" for index in range(f.m)]
    sampler = pt.samplers.ParetoDE(population)
    study = pt.Study({f"x{i}": pt.Float(0, 1) for i in range(f.d)}, minimize=names, sampler=sampler, seed=0)
    study.optimize(
        lambda batch: dict(zip(names, f(batch.matrix).T, strict=True)),
        trials=evaluations,
        vectorized=True,
        progress=False,
    )


def bare(f: Problem, population: int, evaluations: int) -> None:
    """Only the kernels: no checks, no restarts or adaptation, and no record of the best."""
    if f.m == 1:
        diagonal = f.d > MAX_FULL_VARIABLES
        search = pt.CMA(
            np.full(f.d, 0.5), 0.25, bounds=(0, 1), population=population, diagonal=diagonal, seed=0
        )
        for _ in range(evaluations // population):
            x = search.ask()
            search.tell(x, f(x)[:, 0])
        return
    genes = np.random.default_rng(0).random((population, f.d + 1))
    losses = f(genes[:, :-1])
    levels, shares = np.full(f.d, np.inf), [1 / OPERATORS] * OPERATORS
    is_choice = levels < 0
    for seed in range(evaluations // population - 1):
        children = breed(genes, levels, is_choice, shares, 0.3, 0.15, population, seed)
        losses = np.concatenate([f(children[:, :-1]), losses])
        fittest = fitness_order(losses, count=population)
        genes, losses = np.concatenate([children, genes]).take(fittest, 0), losses.take(fittest, 0)


def with_pymoo(f: Problem, population: int, evaluations: int) -> None:
    """NSGA-II, or its genetic algorithm for one objective, with their defaults."""
    import pymoo.core.problem
    import pymoo.optimize
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.soo.nonconvex.ga import GA

    class Wrapped(pymoo.core.problem.Problem):
        def _evaluate(self, x: np.ndarray, out: dict[str, Any], *_: Any, **__: Any) -> None:
            out["F"] = f(x)

    algorithm = (NSGA2 if f.m > 1 else GA)(pop_size=population)
    pymoo.optimize.minimize(Wrapped(f.d, f.m, xl=0.0, xu=1.0), algorithm, ("n_eval", evaluations), seed=0)


def overhead(search: Callable[..., None], m: int, d: int, population: int | None, evaluations: int) -> float:
    f = Problem(m, d)
    start = time.process_time()
    search(f, population, evaluations)
    return (time.process_time() - start - f.seconds) / evaluations


def row(m: int, d: int, population: int | None, evaluations: int) -> list[object]:
    size = population or PYMOO_DEFAULT_POPULATION
    runs = {
        ours: (population, evaluations),
        bare: (size, evaluations),
        with_pymoo: (size, PYMOO_GENERATIONS * size),
    }
    # Only here does a sampler run the same method as `minimize`.
    if m > 1 and population:
        runs[in_a_study] = (population, evaluations)
    rounds = [[overhead(search, m, d, *run) for search, run in runs.items()] for _ in range(ROUNDS)]
    times = dict(zip(runs, np.min(rounds, axis=0), strict=True))
    shown = [
        duration(times[search]) if search in times else "" for search in (ours, in_a_study, bare, with_pymoo)
    ]
    return [
        m,
        d,
        population or f"default, {evaluations:,} evaluations",
        *shown,
        f"{times[ours] / times[bare]:.1f}x",
        f"{times[with_pymoo] / times[ours]:.0f}x",
    ]


def long_run(evaluations: int) -> list[object]:
    start = time.process_time()
    result = pt.minimize(Problem(2, 10), [(0, 1)] * 10, evaluations=evaluations, seed=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [
        f"{evaluations:,}",
        f"{len(result.f):,}",
        duration(time.process_time() - start),
        f"{peak / 1e6:.0f} MB",
    ]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches minimize", description=__doc__)
    parser.add_argument(
        "--memory", type=float, metavar="EVALUATIONS", help="measure one long run's memory instead"
    )
    if evaluations := parser.parse_args(arguments).memory:
        print_table(["evaluations", "front", "processor time", "peak memory"], [long_run(int(evaluations))])
        return
    header = [
        "m",
        "d",
        "population",
        "minimize",
        "a study",
        "bare loop",
        "pymoo",
        "over the bare loop",
        "under pymoo",
    ]
    print_table(header, (row(*case) for case in CASES))
