"""The samplers for cheap trials, beside Optuna's TPE, the cma package and pymoo's NSGA-II.

By default: the final regret on the analytic tasks of the quality benchmark, as a geometric mean over seeds.
With --vectorized: the hypervolume of all 100,000 evaluated points on ZDT and DTLZ, and the CPU time outside
the objective. With --sweep: Auto's result and overhead on both sides of each size at which it changes course.
The peers' runs come from the quality benchmark's cache, which --fill completes.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import paretune as pt
from benches.quality import analytic, ours
from benches.quality.cache import cached_array, load_run, run_path, save_run
from benches.quality.peers import PEERS
from benches.quality.score import geometric_mean, regrets_of
from benches.quality.task import Objective, Problem, Task, record
from benches.timing import duration, print_table
from paretune.benchmarks import Regret

REGRET_FLOOR = 1e-10
VECTORIZED_BUDGET = 100_000
REFERENCE_MARGIN = 1.1
FRONTS = [(f"zdt{k}", 2) for k in (1, 2, 3, 4, 6)] + [(f"dtlz{k}", m) for m in (2, 3, 5) for k in range(1, 8)]

# Pairs of a budget and a number of settings.
SWEEP = [(budget, 10) for budget in (400, 401, 2000, 6000, 6001, 20_000, 20_001, 200_000)]
SWEEP += [(20_000, width) for width in (24, 40, 41, 100, 300, 301, 1000, 1001)]

#: From rows of unit codes to rows of objectives.
Vectorized = Callable[[np.ndarray], np.ndarray]


def pymoo_nsga2(function: Vectorized, width: int, objectives: int, seed: int, budget: int) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem as Box
    from pymoo.optimize import minimize

    class UnitCube(Box):
        def _evaluate(self, x, out):
            out["F"] = function(x)

    minimize(UnitCube(n_var=width, n_obj=objectives, xl=0.0, xu=1.0), NSGA2(), ("n_eval", budget), seed=seed)


def on_unit_cube(problem: Problem, objective: Objective) -> Vectorized:
    low, high = np.array([(setting.low, setting.high) for setting in problem.space.values()]).T
    return lambda unit: np.array(
        [objective(dict(zip(problem.space, x, strict=True))) for x in low + np.asarray(unit) * (high - low)]
    )


def pymoo_search(problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    pymoo_nsga2(on_unit_cube(problem, objective), len(problem.space), len(problem.typical), seed, budget)


def cma_search(problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    """IPOP restarts, from the same start as ours: the middle of the box, a quarter of it wide."""
    import cma

    function, width = on_unit_cube(problem, objective), len(problem.space)
    starts = iter(np.vstack([np.full(width, 0.5), np.random.default_rng(seed).random((20, width))]))
    options = {"bounds": [0, 1], "maxfevals": budget, "seed": seed + 1, "verbose": -9}
    cma.fmin2(lambda x: function([x]).item(), lambda: next(starts), 0.25, options, restarts=9)


SEARCHES = {"optuna-tpe": PEERS["optuna-tpe"], "cma": cma_search, "pymoo-nsga2": pymoo_search}


def regret_row(task: Task, options: argparse.Namespace) -> list[str]:
    regret, seeds = Regret(task.problem.front, task.problem.typical), range(options.seeds)
    columns = [
        [record(partial(ours.search, sampler, task.problem), task, seed) for seed in seeds]
        for sampler in options.samplers
    ]
    for peer, search in SEARCHES.items():
        paths = [run_path(task, peer, seed) for seed in seeds]
        for seed, path in enumerate(paths):
            if peer in options.fill and not path.exists() and (peer != "cma" or task.objectives == 1):
                save_run(path, record(partial(search, task.problem), task, seed))
        columns.append([load_run(path) for path in paths if path.exists()])
    regrets = [[regrets_of(run, regret, task.budget)[-1] + REGRET_FLOOR for run in runs] for runs in columns]
    return [task.name, *(f"{geometric_mean(found):.2g} ({len(found)})" if found else "" for found in regrets)]


def our_batches(
    sampler: str, function: Vectorized, width: int, objectives: int, seed: int, budget: int
) -> None:
    names = [f"f{index}" for index in range(objectives)]
    space = {f"x{index}": pt.Float(0, 1) for index in range(width)}
    study = pt.Study(space, minimize=names, sampler=getattr(pt.samplers, sampler)(), seed=seed)
    study.optimize(
        lambda batch: dict(zip(names, function(batch.matrix).T, strict=True)),
        trials=budget,
        vectorized=True,
        progress=False,
    )


def volume_and_overhead(search: Callable[..., None], name: str, objectives: int, seed: int) -> np.ndarray:
    from pymoo.problems import get_problem

    extra = {"dtlz1": 4, "dtlz7": 19}.get(name, 9)
    sizes = {"n_obj": objectives, "n_var": objectives + extra} if name.startswith("dtlz") else {}
    problem, values, in_objective = get_problem(name, **sizes), [], []

    def function(unit: np.ndarray) -> np.ndarray:
        start = time.process_time()
        values.append(problem.evaluate(problem.xl + unit * (problem.xu - problem.xl)))
        in_objective.append(time.process_time() - start)
        return values[-1]

    start = time.process_time()
    search(function, problem.n_var, objectives, seed, VECTORIZED_BUDGET)
    overhead = time.process_time() - start - sum(in_objective)
    worst = np.full(objectives, 0.5 if name == "dtlz1" else 1.0)
    worst[-1] *= 2 * objectives if name == "dtlz7" else 1
    points = np.vstack(values)[:VECTORIZED_BUDGET] / (REFERENCE_MARGIN * worst)
    return np.array([pt.hypervolume(points[pt.is_nondominated(points)], np.ones(objectives)), overhead])


def pymoo_result(name: str, objectives: int, seed: int, is_fresh: bool) -> np.ndarray:
    run = partial(volume_and_overhead, pymoo_nsga2, name, objectives, seed)
    return run() if is_fresh else cached_array(f"pymoo-nsga2-{name}-{objectives}-{seed}", run)


def vectorized_rows(options: argparse.Namespace) -> Iterator[list[object]]:
    for name, objectives in FRONTS:
        if options.tasks and name not in options.tasks:
            continue
        runs = [(name, objectives, seed) for seed in range(options.seeds)]
        theirs = [pymoo_result(*run, options.fresh) for run in runs]
        their_volume, their_time = np.mean(theirs, axis=0)
        row: list[object] = [name, objectives, f"{their_volume:.6f}, {duration(their_time)}"]
        for sampler in options.samplers:
            found = [volume_and_overhead(partial(our_batches, sampler), *run) for run in runs]
            volume, seconds = np.mean(found, axis=0)
            row.append(f"{volume:.6f} ({volume - their_volume:+.1e}), {their_time / seconds:.0f}x")
        yield row


def loss_and_overhead(budget: int, width: int, seed: int) -> tuple[float, float]:
    """Return the least mean distance from a point, a loss with kinks, and the CPU time outside it."""
    centre, least, in_objective = np.random.default_rng(seed).uniform(0.1, 0.9, width), [], []

    def function(unit: np.ndarray) -> np.ndarray:
        start = time.process_time()
        losses = np.abs(unit - centre).mean(axis=1, keepdims=True)
        least.append(losses.min())
        in_objective.append(time.process_time() - start)
        return losses

    start = time.process_time()
    our_batches("Auto", function, width, 1, seed, budget)
    return min(least), time.process_time() - start - sum(in_objective)


def sweep_rows(seeds: int) -> Iterator[list[object]]:
    for budget, width in SWEEP:
        loss, seconds = np.median([loss_and_overhead(budget, width, seed) for seed in range(seeds)], axis=0)
        yield [f"{budget:,}", f"{width:,}", f"{loss:.1e}", duration(seconds)]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches population", description=__doc__)
    parser.add_argument("--samplers", nargs="*", default=["Auto"], help="names in pt.samplers")
    parser.add_argument("--tasks", nargs="+", help="only these, by name")
    parser.add_argument("--budget", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fill", nargs="+", choices=SEARCHES, default=[], help="make these peers' runs")
    parser.add_argument("--vectorized", action="store_true", help="it makes pymoo's runs that are lacking")
    parser.add_argument("--fresh", action="store_true", help="with --vectorized: time pymoo in this run too")
    parser.add_argument("--sweep", action="store_true", help="sweep the budget and the number of settings")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    if options.sweep:
        print_table(["Budget", "Settings", "Least loss", "Overhead"], sweep_rows(options.seeds))
        return
    if options.vectorized:
        print("Hypervolume (ours minus pymoo's), and overhead (pymoo's over ours)\n")
        print_table(["Problem", "Objectives", "pymoo-nsga2", *options.samplers], vectorized_rows(options))
        return
    tasks = [task for task in analytic.TASKS if not options.tasks or task.name in options.tasks]
    print(f"Regret after {options.budget:,} evaluations (seeds)\n")
    rows = (regret_row(replace(task, budget=options.budget), options) for task in tasks)
    print_table(["Task", *options.samplers, *SEARCHES], rows)
