"""The Pareto and hypervolume kernels against the fastest peer, over sizes, objectives and shapes.

Times are processor time on one thread. It needs `fork`, so Linux or macOS.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benches.grid import hypervolume, pareto, report, stacks
from benches.grid.kernel import Cell, Kernel
from benches.grid.measure import Outcome, measure
from benches.grid.resources import print_resources
from benches.shapes import CLASSIC, GROUPS, HELD_OUT, SHAPES


class Mode(NamedTuple):
    sizes: Sequence[int]
    widths: Sequence[int]
    shapes: Sequence[str]
    #: Seconds that each side of a race gets, and seconds after which a peer's call is cut off.
    seconds: float = 0.005
    limit: float = 0.25
    #: Whether a cell's inputs go into one call, as a stack.
    is_stacked: bool = False


QUICK = Mode([30, 100, 500, 10_000], [2, 3, 4, 5, 8, 100], list(HELD_OUT), seconds=0.003, limit=0.05)
FULL = Mode([100, 1000, 10_000, 100_000, 1_000_000], [2, 3, 4, 5, 7, 10], list(CLASSIC))
STACKS = Mode([5, 10], [2, 3, 5], ["uniform", "sphere"], seconds=0.02, is_stacked=True)
RESOURCES = Mode([300_000], [2, 3, 4, 5], ["uniform", "sphere", "chain"])


def run(kernels: Sequence[Kernel], mode: Mode) -> Iterator[Outcome]:
    """Measure each shape and number of objectives at growing sizes, until no peer keeps up."""
    for kernel in kernels:
        # Some peers compile on their first call, which the forked children then inherit.
        for peer, m in itertools.product(kernel.peers, mode.widths):
            if not mode.is_stacked and kernel.covers(tiny := Cell("sphere", m, 8)) and peer.covers(tiny):
                peer.run(kernel.prepare(tiny.draw()[0]))
    for shape, m in itertools.product(mode.shapes, mode.widths):
        peers = {kernel.name: list(kernel.peers) for kernel in kernels}
        for cell in (Cell(shape, m, n) for n in sorted(mode.sizes)):
            entered = [k for k in kernels if cell.exists() and k.covers(cell) and peers[k.name]]
            drawn = cell.draw() if entered else []
            if mode.is_stacked and drawn:
                drawn = [np.stack(drawn)]
            for kernel in entered:
                inputs = [kernel.prepare(points) for points in drawn]
                if outcome := measure(kernel, peers[kernel.name], cell, inputs, mode.seconds, mode.limit):
                    yield outcome


def main(arguments: list[str]) -> None:
    known = pareto.KERNELS + hypervolume.KERNELS
    parser = argparse.ArgumentParser(prog="python -m benches grid", description=__doc__)
    parser.add_argument("--full", action="store_true", help="the classic shapes, up to a million points")
    parser.add_argument("--stacks", action="store_true", help="thousands of small sets in one call")
    parser.add_argument("--resources", action="store_true", help="two threads' gain and peak memory instead")
    parser.add_argument("--kernel", nargs="+", choices=[kernel.name for kernel in known])
    parser.add_argument("--n", nargs="+", type=lambda text: int(float(text)), dest="sizes")
    parser.add_argument("--m", nargs="+", type=int, dest="widths")
    parser.add_argument("--shape", nargs="+", choices=[*GROUPS, *SHAPES], dest="shapes")
    parser.add_argument("--seconds", type=float, help="how long each side of a race runs")
    parser.add_argument("--limit", type=float, help="seconds after which a peer's call is cut off")
    parser.add_argument("--worst", type=int, default=20, help="how many cells to list")
    parser.add_argument("--plot", type=Path, default=Path("target/grid.png"))
    options = parser.parse_args(arguments)

    mode = RESOURCES if options.resources else STACKS if options.stacks else FULL if options.full else QUICK
    mode = mode._replace(**{name: value for name in Mode._fields if (value := getattr(options, name, None))})
    mode = mode._replace(shapes=[shape for name in mode.shapes for shape in GROUPS.get(name, [name])])
    known = stacks.KERNELS if mode.is_stacked else known
    kernels = [kernel for kernel in known if not options.kernel or kernel.name in options.kernel]
    if options.resources:
        print_resources(
            kernels, list(map(Cell._make, itertools.product(mode.shapes, mode.widths, mode.sizes)))
        )
        return
    outcomes = list(run(kernels, mode))
    if not outcomes:
        parser.error("no kernel covers these cells")
    report.print_worst(outcomes, options.worst)
    report.print_means(outcomes)
    report.plot(outcomes, options.plot)
    if any(outcome.agreed is False for outcome in outcomes):
        raise SystemExit("In some cells no peer gave our result.")
