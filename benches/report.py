"""The time and size of the report on a large study."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import paretune as pt
from benches.timing import duration, print_table
from paretune import report

SPACE = {
    **{f"x{index}": pt.Float(0, 1) for index in range(7)},
    "width": pt.Int(32, 512, log=True),
    "optimizer": pt.Choice(["sgd", "adam"]),
    "momentum": pt.Float(0.5, 0.99, when={"optimizer": "sgd"}),
}
# The number of objectives, and how far the trials lie behind the front.
SHAPES = [(1, 1.0), (2, 1.0), (2, 0.0), (3, 1.0), (3, 0.0), (5, 1.0)]


def _study(trials: int, objectives: int, depth: float) -> pt.Study:
    """Trials around a sphere, with a failure in every hundred."""
    names = [f"loss{index}" for index in range(objectives)]

    def objective(batch: pt.Batch) -> dict[str, np.ndarray]:
        x = np.column_stack([batch.params[f"x{index}"] for index in range(7)])
        radius = 1 + depth * ((x[:, objectives:] - 0.5) ** 2).sum(axis=1)
        radius[batch.numbers % 100 == 99] = np.nan
        directions = x[:, :objectives] / np.linalg.norm(x[:, :objectives], axis=1, keepdims=True)
        return dict(zip(names, directions.T * radius, strict=True))

    study = pt.Study(SPACE, minimize=names, sampler=pt.samplers.Random(), seed=0)
    study.optimize(objective, trials=trials, vectorized=True, progress=False)
    return study


def _rows(trials: int, path: Path) -> Iterator[list[str]]:
    for objectives, depth in SHAPES:
        study = _study(trials, objectives, depth)
        table = study.table()
        for kind in ("study", "table") if (objectives, depth) == (2, 1) else ("study",):
            start = time.perf_counter()
            report.write(
                study if kind == "study" else report.from_table(table, minimize=list(study.objectives)), path
            )
            seconds, size = time.perf_counter() - start, path.stat().st_size
            yield [kind, str(objectives), f"{len(study.front):,}", duration(seconds), f"{size / 1e6:.1f} MB"]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches report", description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000_000)
    trials = parser.parse_args(arguments).trials
    print(f"{trials:,} trials of {len(SPACE)} settings. The time includes finding the front.\n")
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["from", "objectives", "front", "time", "page"], _rows(trials, Path(folder, "report.html"))
        )
