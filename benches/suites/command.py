"""How many times fewer evaluations `Auto` needs than the best peer of each problem.

The peers' runs come from a cache, which --fill completes. Ours are cached under --label, if one is given.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np

from benches.quality.cache import cached_array
from benches.quality.score import geometric_mean
from benches.suites import ours
from benches.suites.families import FAMILIES
from benches.suites.runs import PEER_SEEDS, curve_of, fill, losses_of, names_at, peer_curves, task_of
from benches.suites.score import score
from benches.suites.task import BUDGETS, CHECKPOINTS
from benches.timing import print_table

# The defaults were chosen on the seeds before this one.
FIRST_SEED = 100


def our_curves(family: str, name: str, options: argparse.Namespace) -> np.ndarray:
    def curves() -> np.ndarray:
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        runs = (losses_of(ours.search, task_of(family, name), options.budget, seed) for seed in seeds)
        return np.array([curve_of(family, name, losses) for losses in runs])

    key = f"suites-{name}-ours-{options.label}-{options.budget}-{options.seeds}"
    return cached_array(key, curves) if options.label else curves()


def problem_rows(options: argparse.Namespace, summary: list[list[object]]) -> Iterator[list[object]]:
    """Yield a row for each problem, and add one for each family to `summary`."""
    for family in options.families:
        savings, successes, runs = [], 0, 0
        for name in names_at(family, options.budget):
            for peer, seed in product(FAMILIES[family].peers, PEER_SEEDS if options.fill else ()):
                fill(family, name, peer, seed)
            if not (peers := peer_curves(family, name, options.budget)):
                continue
            task, curves = task_of(family, name), our_curves(family, name, options)
            result = score(curves, peers, options.budget)
            ends = curves[:, options.budget == CHECKPOINTS][:, 0]
            if task.objectives == 1:
                is_success = ends <= task.target
                shown = [result.ours - task.target, result.theirs - task.target]
            else:
                is_success = 1 - ends >= (1 - min(ends.min(), result.theirs)) / 2
                shown = [1 - result.ours, 1 - result.theirs]
            savings.append(result.saving)
            successes += int(is_success.sum())
            runs += len(ends)
            peer = f"{result.peer} ({len(peers[result.peer])})"
            yield [name, peer, f"{result.saving:.2f}", *(f"{end:.6g}" for end in shown), is_success.sum()]
        if savings:
            mean = f"{geometric_mean(savings):.2f}"
            ahead = f"{sum(saving > 1 for saving in savings)} of {len(savings)}"
            summary.append(
                [family, "yes" * FAMILIES[family].is_set_aside, mean, ahead, f"{successes} of {runs}"]
            )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches suites", description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--budget", type=int, choices=BUDGETS, default=BUDGETS[0])
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--fill", action="store_true", help="make the peers' runs that are lacking")
    parser.add_argument("--label", help="keep our runs under this name, and reuse them")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    print("An end is the distance to the target for one objective, and the hypervolume for several.")
    print("A good run reaches the target, or half of the best hypervolume.\n")
    summary: list[list[object]] = []
    header = ["Problem", "Best peer (seeds)", "Saving", "Our end", "Its end", "Good runs"]
    print_table(header, problem_rows(options, summary))
    print_table(["Family", "Set aside", "Saving", "Ahead on", "Good runs"], summary)
