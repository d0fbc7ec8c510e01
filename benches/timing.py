"""Side-by-side timing on one thread, and the tables that show it."""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

THREAD_VARIABLES = (
    "PARETUNE_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
ROUNDS = 5


def use_one_thread() -> None:
    """Limit every library to one thread. They read the limit on import, so call this first."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))


def race(
    contenders: Mapping[str, Callable[[Any], object]],
    inputs: Sequence[Any],
    seconds: float = 0.2,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Return each contender's seconds per call, as the best of rounds in which they take turns.

    Each gets about `seconds` in all, and at least one call. The inputs rotate, because repeating
    a small one trains the branch predictor.
    """
    best = dict.fromkeys(contenders, float("inf"))
    spent = dict.fromkeys(contenders, 0.0)
    feeds = {name: itertools.cycle(inputs) for name in contenders}
    for _ in range(ROUNDS):
        for name, function in contenders.items():
            if spent[name] > 4 * seconds:
                continue
            calls, start = 0, clock()
            while (elapsed := clock() - start) < seconds / ROUNDS or not calls:
                # Batches grow, so that reading the clock adds next to nothing to a short call.
                for argument in itertools.islice(feeds[name], 1 + calls // 2):
                    function(argument)
                    calls += 1
            best[name] = min(best[name], elapsed / calls)
            spent[name] += elapsed
    return best


def duration(seconds: float) -> str:
    """Write a time with three significant digits."""
    scale, unit = next(((s, u) for s, u in ((1, "s"), (1e-3, "ms")) if seconds >= s), (1e-6, "µs"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    for cells in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |")
        sys.stdout.flush()
    print()
