"""CMA-ES beside its peers: the time of a generation, and the evaluations needed to reach 1e-8."""

import argparse
import functools
import statistics
import time
from collections.abc import Callable

import cma
import numpy as np
from fcmaes.cmaescpp import ACMA_C
from modcma import c_maes

import paretune as pt
from benches.timing import duration, print_table

# Coordinates, population, and generations in a timed run: enough to cover the lazy factorisations.
SIZES = [(10, 10, 300), (37, 30, 200), (100, 1000, 10), (200, 10_000, 3), (1000, 100, 14)]
SECONDS = 0.5
TARGET = 1e-8
MAX_EVALUATIONS = 200_000

Generation = Callable[[np.ndarray], object]


def ours(d: int, population: int) -> Generation:
    search = pt.CMA(np.zeros(d), 1.0, population=population, seed=0)
    return lambda values: search.tell(search.ask(), values)


def fcmaes(d: int, population: int) -> Generation:
    search = ACMA_C(d, x0=np.zeros(d), input_sigma=1.0, popsize=population, max_evaluations=10**9)
    return lambda values: (search.ask(), search.tell(values))


def modcma(d: int, population: int, adaptation: str = "COVARIANCE") -> Generation:
    modules = c_maes.parameters.Modules()
    modules.matrix_adaptation = getattr(c_maes.options.MatrixAdaptationType, adaptation)
    settings = c_maes.parameters.Settings(
        d, modules, lambda0=population, x0=np.zeros(d), sigma0=1.0, budget=10**9
    )
    search = c_maes.ModularCMAES(c_maes.Parameters(settings))

    def generation(values: np.ndarray) -> None:
        # It has no ask and tell, so it gets the cheapest callback that hands out the same values.
        search.mutate(functools.partial(next, iter(values.tolist())))
        search.select()
        search.recombine()
        search.adapt()

    return generation


def generation_times(d: int, population: int, generations: int) -> list[object]:
    """Time fresh searches on values drawn beforehand, so that no objective is in the time."""
    results = list(np.random.default_rng(0).random((generations, population)))
    modcma_matrix = functools.partial(modcma, adaptation="MATRIX")
    best = dict.fromkeys([ours, fcmaes, modcma, modcma_matrix], float("inf"))
    spent = dict.fromkeys(best, 0.0)
    while contenders := [start for start in best if spent[start] < SECONDS]:
        for start in contenders:
            generation = start(d, population)
            began = time.perf_counter()
            for values in results:
                generation(values)
            elapsed = time.perf_counter() - began
            best[start] = min(best[start], elapsed / generations)
            spent[start] += elapsed
    # modcma counts with the faster of its default and its mode without an eigendecomposition.
    best[modcma] = min(best[modcma], best.pop(modcma_matrix))
    ratios = [f"{best[peer] / best[ours]:.1f}x" for peer in (fcmaes, modcma)]
    return [d, population, *map(duration, best.values()), *ratios]


def sphere(x: np.ndarray) -> np.ndarray:
    return (x**2).sum(axis=1)


def ellipsoid(x: np.ndarray) -> np.ndarray:
    return x**2 @ np.logspace(0, 6, x.shape[1])


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def evaluations(function: Callable[[np.ndarray], np.ndarray], d: int, seed: int, is_ours: bool) -> float:
    start = np.random.default_rng(seed).uniform(-1, 1, d)
    if is_ours:
        search = pt.CMA(start, 0.5, seed=seed)
    else:
        search = cma.CMAEvolutionStrategy(start, 0.5, {"seed": seed + 1, "verbose": -9})
    count = 0
    while count < MAX_EVALUATIONS:
        x = search.ask()
        values = function(np.asarray(x))
        count += len(x)
        if values.min() < TARGET:
            return count
        if np.ptp(values) < TARGET * 1e-4:
            break  # a local minimum
        search.tell(x, values)
    return float("inf")


def evaluation_counts(function: Callable[[np.ndarray], np.ndarray], d: int, seeds: int) -> list[object]:
    mine, theirs = (
        statistics.median(evaluations(function, d, seed, is_ours) for seed in range(seeds))
        for is_ours in (True, False)
    )
    return [function.__name__, d, f"{mine:,.0f}", f"{theirs:,.0f}", f"{mine / theirs:.2f}"]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches cma", description=__doc__)
    parser.add_argument("--evaluations", type=int, metavar="SEEDS", help="count evaluations, not time")
    seeds = parser.parse_args(arguments).evaluations
    if seeds:
        functions = (sphere, ellipsoid, rosenbrock)
        rows = (evaluation_counts(function, d, seeds) for function in functions for d in (10, 37))
        print_table(["function", "d", "paretune", "cma", "ratio of medians"], rows)
    else:
        header = ["d", "λ", "paretune", "fcmaes", "modcma", "against fcmaes", "against modcma"]
        print_table(header, (generation_times(*size) for size in SIZES))
