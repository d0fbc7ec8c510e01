"""The step-size controller: against tuned schedules, its cost, and its policies' training."""

import argparse
from pathlib import Path

from paretune.control.policy import KINDS, OPTIMIZERS


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benches control", description=__doc__)
    parser.add_argument("job", nargs="?", choices=["compare", "others", "cost", "train"], default="compare")
    parser.add_argument("--tasks", choices=["unseen", "development", "training"], default="unseen")
    parser.add_argument("--optimizer", nargs="+", choices=OPTIMIZERS, default=OPTIMIZERS[::-1])
    parser.add_argument(
        "--kind", nargs="+", choices=KINDS, default=["timed", "open"], help="the policies to train"
    )
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--workers", type=int, default=1, help="the processes that train a policy")
    parser.add_argument("--plot", type=Path, help="where to draw the error against the peak rate")
    parser.add_argument("--fresh", action="store_true", help="forget the cached runs")
    options = parser.parse_args(arguments)

    from benches.control import compare, cost, data, plot, tasks, train

    if options.fresh:
        data.MEMORY.clear(warn=False)
    if options.job == "train":
        for family in options.optimizer:
            for kind in options.kind:
                print(kind, train.train(family, kind, options.workers), flush=True)
    elif options.job == "cost":
        cost.show(options.optimizer)
    elif options.job == "others":
        compare.show_others(options.optimizer, options.seeds)
    else:
        compare.show(list(getattr(tasks, options.tasks.upper())), options.seeds)
        if options.plot:
            plot.draw(options.plot)
