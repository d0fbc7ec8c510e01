"""A study on SQLite: writing it, resuming it and loading it."""

from functools import partial

import paretune as pt
from benches.scale.case import Case, case
from benches.scale.filled import empty_study, filled_study, learning_curve
from benches.scale.running import SINGLY, objective

FILE = "study.db"


def optimizing(function, options, size):
    return partial(empty_study(storage=FILE).optimize, function, trials=size, progress=False, **options)


def asking(size, is_synced=True):
    study = empty_study(storage=FILE)
    if not is_synced:  # For a set-up, which would otherwise wait minutes for the disk.
        study._manager.journal.replica.log.database.run("PRAGMA synchronous = OFF")

    def run():
        for _ in range(size):
            trial = study.ask()
            study.tell(trial, objective(trial))

    return run


def loading(write, size):
    write(size)()
    return lambda: pt.Study.load(FILE).front


singly, curves = partial(optimizing, objective, {}), partial(optimizing, learning_curve, {})

STORED = [
    Case("Stored: `optimize`", singly, SINGLY),
    Case("Stored: `optimize`, vectorised", partial(optimizing, objective, {"vectorized": True})),
    Case("Stored: curves of 9 steps", curves, SINGLY),
    Case("Stored: `ask` and `tell`, a commit each", asking, (100,)),
    Case(
        "`Study.load`, written in batches", partial(loading, lambda n: partial(filled_study, n, storage=FILE))
    ),
    Case(
        "`Study.load`, written with a commit each", partial(loading, partial(asking, is_synced=False)), SINGLY
    ),
    Case("`Study.load`, curves of 9 steps", partial(loading, curves), SINGLY),
]


@case("Resume, and run one more trial with `Median`")
def resume(size):
    filled_study(size, storage=FILE)

    def run():
        study = empty_study(storage=FILE, stopper=pt.stoppers.Median())
        study.optimize(learning_curve, trials=size + 1, progress=False)

    return run
