"""CMA-ES beside its peers: the time of a generation, and the evaluations needed to reach 1e-8."""

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Mapping

import cma
import numpy as np
from fcmaes.cmaescpp import ACMA_C
from fcmaes.crfmnescpp import CRFMNES_C
from modcma import c_maes

import paretune as pt
from benches.timing import duration, print_table

# Coordinates, population, and generations in a timed run: enough to cover the lazy factorisations.
SIZES = [(10, 10, 300), (12, 11, 300), (37, 30, 200), (100, 1000, 10), (200, 10_000, 3), (1000, 100, 14)]
DIAGONAL_SIZES = [
    (10, 10, 300),
    (100, 18, 200),
    (1000, 24, 30),
    (1000, 1000, 3),
    (10_000, 32, 4),
    (100_000, 38, 2),
]
# modcma allocates d by d matrices even when it adapts only the diagonal.
MAX_MODCMA_COORDINATES = 1000
SECONDS = 0.5
TARGET = 1e-8
MAX_EVALUATIONS = 200_000

Generation = Callable[[np.ndarray], object]
Start = Callable[[int, int], Generation]


def ours(d: int, population: int, diagonal: bool = False) -> Generation:
    search = pt.CMA(np.zeros(d), 1.0, population=population, seed=0, diagonal=diagonal)
    return lambda values: search.tell(search.ask(), values)


def fcmaes(d: int, population: int) -> Generation:
    search = ACMA_C(d, x0=np.zeros(d), input_sigma=1.0, popsize=population, max_evaluations=10**9)
    return lambda values: (search.ask(), search.tell(values))


def fcmaes_linear(d: int, population: int) -> Generation:
    """CR-FM-NES, which is fcmaes's method with a cost linear in d."""
    search = CRFMNES_C(d, x0=np.zeros(d), input_sigma=1.0, popsize=population)
    return lambda values: (search.ask(), search.tell(values))


def cma_diagonal(d: int, population: int) -> Generation:
    options = {"CMA_diagonal": True, "popsize": population, "seed": 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(d), 1.0, options)
    return lambda values: search.tell(search.ask(), values.tolist())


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


def generation_times(
    starts: Mapping[str, Start], d: int, population: int, generations: int
) -> dict[str, float]:
    """Time fresh searches on values drawn beforehand, so that no objective is in the time."""
    results = list(np.random.default_rng(0).random((generations, population)))
    best = dict.fromkeys(starts, float("inf"))
    spent = dict.fromkeys(best, 0.0)
    while contenders := [name for name in best if spent[name] < SECONDS]:
        for name in contenders:
            created = time.process_time()
            generation = starts[name](d, population)
            began = time.process_time()
            for values in results:
                generation(values)
            ended = time.process_time()
            best[name] = min(best[name], (ended - began) / generations)
            spent[name] += ended - created
    return best


def time_row(diagonal: bool, d: int, population: int, generations: int) -> list[object]:
    starts: dict[str, Start] = {"paretune": functools.partial(ours, diagonal=diagonal)}
    if diagonal:
        starts |= {"fcmaes": fcmaes_linear, "cma": cma_diagonal}
        if d <= MAX_MODCMA_COORDINATES:
            starts["modcma"] = functools.partial(modcma, adaptation="SEPARABLE")
    else:
        starts |= {"fcmaes": fcmaes, "modcma": modcma}
        starts["modcma without eigenvectors"] = functools.partial(modcma, adaptation="MATRIX")
    times = generation_times(starts, d, population, generations)
    mine = times.pop("paretune")
    peer = min(times, key=times.__getitem__)
    return [d, population, duration(mine), peer, duration(times[peer]), f"{times[peer] / mine:.1f}x"]


def sphere(x: np.ndarray) -> np.ndarray:
    return (x**2).sum(axis=1)


def ellipsoid(x: np.ndarray) -> np.ndarray:
    return x**2 @ np.logspace(0, 6, x.shape[1])


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


CASES = [(function, d) for function in (sphere, ellipsoid, rosenbrock) for d in (10, 37)]
DIAGONAL_CASES = [(sphere, 30), (sphere, 300), (ellipsoid, 30)]


def evaluations(
    function: Callable[[np.ndarray], np.ndarray], d: int, diagonal: bool, seed: int, is_ours: bool
) -> float:
    start = np.random.default_rng(seed).uniform(-1, 1, d)
    if is_ours:
        search = pt.CMA(start, 0.5, seed=seed, diagonal=diagonal)
    else:
        search = cma.CMAEvolutionStrategy(
            start, 0.5, {"seed": seed + 1, "verbose": -9, "CMA_diagonal": diagonal}
        )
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


def evaluation_counts(
    function: Callable[[np.ndarray], np.ndarray], d: int, diagonal: bool, seeds: int
) -> list[object]:
    mine, theirs = (
        statistics.median(evaluations(function, d, diagonal, seed, is_ours) for seed in range(seeds))
        for is_ours in (True, False)
    )
    return [function.__name__, d, f"{mine:,.0f}", f"{theirs:,.0f}", f"{mine / theirs:.2f}"]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches cma", description=__doc__)
    parser.add_argument("--evaluations", type=int, metavar="SEEDS", help="count evaluations, not time")
    parser.add_argument("--diagonal", action="store_true", help="compare the methods that are linear in d")
    options = parser.parse_args(arguments)
    diagonal = options.diagonal
    if options.evaluations:
        cases = DIAGONAL_CASES if diagonal else CASES
        rows = (evaluation_counts(function, d, diagonal, options.evaluations) for function, d in cases)
        print_table(["function", "d", "paretune", "cma", "ratio of medians"], rows)
    else:
        sizes = DIAGONAL_SIZES if diagonal else SIZES
        header = ["d", "λ", "paretune", "fastest peer", "its time", "ratio"]
        print_table(header, (time_row(diagonal, *size) for size in sizes))
