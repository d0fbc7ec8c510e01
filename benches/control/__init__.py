"""The step-size controller: against tuned rates and rivals, its cost, and its policies' training."""

import argparse
from pathlib import Path

from paretune.control.policy import KINDS, OPTIMIZERS


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches control", description=__doc__)
    parser.add_argument("job", nargs="?", choices=["compare", "features", "cost", "train"], default="compare")
    parser.add_argument("--optimizer", nargs="+", choices=OPTIMIZERS, default=OPTIMIZERS)
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS, help="the policies to train")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="where to draw the error against the starting rate")
    parser.add_argument("--fresh", action="store_true", help="forget the cached runs")
    options = parser.parse_args(arguments)

    from benches.control import compare, cost, plot, sweeps, train

    if options.fresh:
        sweeps.MEMORY.clear(warn=False)
    if options.job == "train":
        for family in options.optimizer:
            for kind in options.kind:
                print(kind, train.train(family, kind, options.workers), flush=True)
    elif options.job == "cost":
        cost.show(options.optimizer)
    elif options.job == "features":
        compare.show_features(options.optimizer, options.seeds, options.workers)
    else:
        compare.show(options.optimizer, options.seeds, options.workers)
        if options.plot:
            plot.draw(options.plot, options.workers)
