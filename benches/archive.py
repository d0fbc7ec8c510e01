"""Feeding batches to an archive, beside the fastest way to keep the same front with another library."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import moocore
import numpy as np

import paretune as pt
from benches.shapes import SHAPES
from benches.timing import duration, print_table, race

# Rows in all, rows in a batch, objectives, and the capacity.
CASES = [
    (200, 1, 2, None),
    (2000, 20, 2, None),
    (2000, 20, 3, None),
    (30_000, 100, 2, None),
    (30_000, 100, 3, None),
    (10_000, 100, 5, None),
    (1_000_000, 50_000, 2, None),
    (300_000, 30_000, 3, None),
    (1000, 1, 2, 30),
    (10_000, 100, 2, 100),
    (1000, 1, 3, 30),
    (5000, 100, 3, 100),
    (8000, 1000, 3, 1000),
    (300, 50, 5, 50),
]
REFERENCE = 1.2

Batches = list[np.ndarray]


def converging_run(seed: int, rows: int, batch: int, m: int) -> Batches:
    """Points up to 10% behind a front at first, and ever closer to it."""
    random = np.random.default_rng(seed)
    behind = random.random((rows, 1)) * np.geomspace(0.1, 1e-4, rows)[:, None]
    return np.split(SHAPES["sphere"](random, rows, m) * (1 + behind), rows // batch)


def ours(batches: Batches, capacity: int | None) -> np.ndarray:
    archive = pt.Archive(capacity, reference=REFERENCE if capacity else None)
    for batch in batches:
        archive.add(batch)
    return archive.points


def with_moocore(batches: Batches, capacity: int | None) -> np.ndarray:
    front = batches[0][:0]
    corner = np.full(front.shape[1], REFERENCE)
    for batch in batches:
        front = np.concatenate([front, batch])
        front = front[moocore.is_nondominated(front)]
        while capacity and len(front) > capacity:
            front = np.delete(front, moocore.hv_contributions(front, ref=corner).argmin(), axis=0)
    return front


def row(rows: int, batch: int, m: int, capacity: int | None) -> list[object]:
    runs = [converging_run(seed, rows, batch, m) for seed in range(max(1, 5000 // rows))]
    fronts = {}

    def run(keep: Callable[..., np.ndarray], batches: Batches) -> None:
        front = keep(batches, capacity)
        if batches is runs[0]:
            fronts[keep] = front

    times = race(
        {"paretune": partial(run, ours), "moocore": partial(run, with_moocore)},
        runs,
        seconds=0.1,
        clock=time.process_time,
    )
    if not np.array_equal(fronts[ours], fronts[with_moocore]):
        raise AssertionError(f"moocore keeps another front at {rows, batch, m, capacity}")
    each = [duration(seconds * batch / rows) for seconds in times.values()]
    ratio = f"{times['moocore'] / times['paretune']:.1f}x"
    return [m, f"{batch:,}", f"{len(fronts[ours]):,}", "yes" if capacity else "no", *each, ratio]


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m benches archive", description=__doc__).parse_args(arguments)
    header = ["m", "batch", "final members", "bounded", "an addition", "with moocore", "ratio"]
    print_table(header, (row(*case) for case in CASES))
