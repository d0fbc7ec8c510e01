"""The hypervolume estimate against moocore's at equal error, and greedy subsets against Optuna's."""

import argparse
import time
from collections.abc import Callable, Iterator

import moocore
import numpy as np
from optuna._hypervolume.hssp import _solve_hssp

import paretune as pt
from benches.grid.kernel import Cell
from benches.shapes import SHAPES
from benches.timing import duration, print_table, race

ESTIMATED_SHAPES = ("sphere", "simplex", "inverted", "uniform")
#: Objectives and points, few enough for the exact value.
ESTIMATED_SIZES = ((4, 1000), (6, 100), (6, 1000), (8, 300), (10, 100))
SUBSETS = ((2, 1000, 100), (3, 100, 10), (3, 1000, 100), (4, 300, 30), (6, 100, 20))


class Trials:
    """Sets of one shape and size with their exact volumes. moocore's default has no seed to vary instead."""

    def __init__(self, cell: Cell, count: int) -> None:
        random = np.random.default_rng([cell.m, cell.n])
        self.sets = [SHAPES[cell.shape](random, cell.n, cell.m) for _ in range(count)]
        self.exact = np.array([pt.hypervolume(points, 1.1) for points in self.sets])

    def score(self, estimate: Callable[[np.ndarray, int], float]) -> tuple[float, float]:
        """Return the root mean square of the relative errors, and the seconds per call."""
        start = time.process_time()
        values = [estimate(points, seed) for seed, points in enumerate(self.sets)]
        seconds = (time.process_time() - start) / len(values)
        return float(np.sqrt(np.mean((values / self.exact - 1) ** 2))), seconds


def race_estimates(cell: Cell, count: int, their_samples: int) -> list[object]:
    """Double our samples until our error is at most moocore's."""
    trials = Trials(cell, count)
    goal, theirs = trials.score(lambda points, _: moocore.hv_approx(points, 1.1, nsamples=their_samples))
    samples, error = 1024, np.inf
    while error > goal:
        samples *= 2
        error, ours = trials.score(
            lambda points, seed, n=samples: pt.hypervolume_estimate(points, 1.1, samples=n, seed=seed).value
        )
    return [
        *cell,
        f"{goal:.1e}",
        f"{error:.1e}",
        samples,
        duration(theirs),
        duration(ours),
        f"{theirs / ours:.1f}x",
    ]


def race_subsets() -> Iterator[list[object]]:
    for m, n, k in SUBSETS:
        for shape in ("sphere", "inverted"):
            points, reference = Cell(shape, m, n).draw()[0], np.full(m, 1.1)
            contenders = {
                "theirs": lambda p, k=k, r=reference: _solve_hssp(p, np.arange(len(p)), k, r),
                "ours": lambda p, k=k, r=reference: pt.select_subset(p, k, r),
            }
            agree = len({frozenset(run(points)) for run in contenders.values()}) == 1
            theirs, ours = race(contenders, [points], 0.05, time.process_time).values()
            yield [shape, m, n, k, agree, duration(theirs), duration(ours), f"{theirs / ours:.0f}x"]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches approximate", description=__doc__)
    parser.add_argument("--only", choices=["estimate", "subset"])
    parser.add_argument("--samples", type=int, default=2**18, help="moocore's samples (its default)")
    parser.add_argument("--sets", type=int, default=10, help="how many sets an error is averaged over")
    options = parser.parse_args(arguments)
    if options.only != "subset":
        cells = [Cell(shape, m, n) for m, n in ESTIMATED_SIZES for shape in ESTIMATED_SHAPES]
        print_table(
            [
                "Shape",
                "m",
                "n",
                "moocore's error",
                "Our error",
                "Our samples",
                "moocore",
                "paretune",
                "Ratio",
            ],
            (race_estimates(cell, options.sets, options.samples) for cell in cells),
        )
    if options.only != "estimate":
        print_table(["Shape", "m", "n", "k", "Same rows", "Optuna", "paretune", "Ratio"], race_subsets())
