"""What an open dashboard costs as a study grows."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import paretune as pt
from benches.timing import duration, print_table
from paretune.dashboard.live import Store
from paretune.dashboard.page import Address
from paretune.dashboard.updates import Updates

SPACE = {f"x{index}": pt.Float(0, 1) for index in range(10)}
# The dearest page: a sorted and filtered table, and a limit that brings dominated trials onto the front.
ADDRESS = Address({"sort": "metric.b", "filter": "x3 < 0.5", "at_most.memory": "0.5"})
UPDATES = 15


def _objective(trial: pt.Trial | pt.Batch) -> dict[str, np.ndarray]:
    x = trial.params
    return {"a": x["x0"], "b": 1 - np.sqrt(x["x0"]) + x["x1"], "memory": x["x2"]}


def _row(trials: int, path: Path) -> list[str]:
    study = pt.Study(SPACE, minimize=["a", "b"], sampler=pt.samplers.Random(), storage=path, seed=0)
    study.optimize(_objective, trials=trials, vectorized=True, progress=False)
    updates, serial = Updates(Store(path), None), None

    def update() -> tuple[float, int]:
        nonlocal serial
        start = time.process_time()
        answer = updates.since("tab", serial, ADDRESS)
        size, serial = len(json.dumps(answer, separators=(",", ":"))), answer["serial"]
        return time.process_time() - start, size

    first, idle, busy = update(), [], []
    for _ in range(UPDATES):
        idle.append(update())
        trial = study.ask()
        study.tell(trial, _objective(trial))
        busy.append(update())
    study.discard(study.best())
    medians = [tuple(map(statistics.median, zip(*own, strict=True))) for own in (idle, busy)]
    cells = (f"{duration(seconds)}, {size / 1000:,.3g} kB" for seconds, size in (first, *medians, update()))
    return [f"{trials:,}", *cells]


def _rows(sizes: list[int], folder: Path) -> Iterator[list[str]]:
    _row(10, folder / "warm-up.db")
    return (_row(trials, folder / f"{trials}.db") for trials in sizes)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches dashboard", description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    sizes = parser.parse_args(arguments).trials
    print(f"The server's CPU time and the bytes sent, for {len(SPACE)} settings and two objectives.\n")
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["trials", "first page", "nothing new", "one result", "a discard"], _rows(sizes, Path(folder))
        )
