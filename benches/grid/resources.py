"""What a second thread gains, and how much memory a call needs."""

import pickle
import resource
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import paretune as pt
from benches.grid.kernel import Cell, Kernel
from benches.grid.measure import in_child
from benches.timing import duration, print_table, race

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES


def profile(kernel: Kernel, cell: Cell, path: Path) -> list[object]:
    """Measure one cell. The peak is a high-water mark, so this needs a fresh process."""
    points = np.load(path)
    argument = kernel.prepare(points)
    results = {}

    def run_on(threads: int) -> None:
        pt.set_num_threads(threads)
        results[threads] = kernel.run(argument)

    before = peak_bytes()
    run_on(2)
    peak = peak_bytes() - before
    times = race({"one": lambda _: run_on(1), "two": lambda _: run_on(2)}, [None])
    return [
        kernel.name,
        *cell,
        *map(duration, times.values()),
        f"{times['one'] / times['two']:.2f}x",
        "same" if pickle.dumps(results[1]) == pickle.dumps(results[2]) else "DIFFERENT",
        f"{peak / 1e6:.1f} MB",
        f"{peak / points.nbytes:.2f}x",
    ]


def save(cell: Cell, path: Path) -> None:
    np.save(path, cell.draw()[0])


def print_resources(kernels: Sequence[Kernel], cells: Sequence[Cell]) -> None:
    def rows(path: Path) -> Iterator[list[object]]:
        for cell in cells:
            # Drawing here would leave freed memory behind, which a kernel could reuse unseen.
            in_child(partial(save, cell, path))
            yield from (in_child(partial(profile, k, cell, path)) for k in kernels if k.covers(cell))

    header = ["Kernel", "Shape", "m", "n", "1 thread", "2 threads", "Gain", "Result", "Peak", "Of the input"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder) / "points.npy"))
