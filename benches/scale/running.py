"""Filling a study: one by one, in batches, from a table, with stoppers, callbacks and workers."""

import io
import sys
from functools import partial

import paretune as pt
from benches.scale.case import Case, case
from benches.scale.filled import SPACE, empty_study, filled_study, learning_curve

SINGLY = (100, 10_000)


def cheap_metrics(params):
    """Cost next to nothing, so that the time is the study's."""
    size = params["width"] * params["depth"]
    return {
        "accuracy": params["lr"] - 1 / size,
        "latency": size / 300,
        "energy": params["lr"],
        "memory": size,
    }


def objective(trial):
    return cheap_metrics(trial.params)


def optimizing(options, size):
    return partial(empty_study().optimize, objective, trials=size, **{"progress": False} | options)


RUNS = [
    Case("`optimize`", partial(optimizing, {})),
    Case("`optimize`, vectorised", partial(optimizing, {"vectorized": True})),
    Case("`optimize` with a callback", partial(optimizing, {"callbacks": lambda _, t: t.metrics}), SINGLY),
    Case("`optimize` with `Plateau`", partial(optimizing, {"callbacks": pt.stoppers.Plateau(10**6)}), SINGLY),
    Case(
        "`optimize` with `Plateau`, vectorised",
        partial(optimizing, {"callbacks": pt.stoppers.Plateau(10**6), "vectorized": True}),
    ),
    Case("`optimize` with 2 workers", partial(optimizing, {"workers": 2}), SINGLY),
    Case("`optimize` with 2 workers, vectorised", partial(optimizing, {"workers": 2, "vectorized": True})),
]


@case("`optimize` with a progress bar", SINGLY)
def with_progress(size):
    sys.stderr = io.StringIO()
    return optimizing({"progress": True}, size)


def stopping(stopper, epochs, size):
    study = empty_study(stopper=stopper)
    return partial(study.optimize, partial(learning_curve, epochs=epochs), trials=size, progress=False)


STOPPERS = [
    Case("Curves of 9 steps", partial(stopping, None, 9), SINGLY),
    *(
        Case(f"Curves of {epochs:,} steps, `{kind.__name__}`", partial(stopping, kind(), epochs), sizes)
        for epochs, sizes in ((9, SINGLY), (1000, (100,)))
        for kind in (pt.stoppers.Halving, pt.stoppers.Hyperband, pt.stoppers.Median)
    ),
]


@case("`add_trials`")
def add_trials(size):
    return partial(empty_study().add_trials, filled_study(size).table())


@case("`add_trials` of 100 more rows, one a call")
def add_rows(size):
    study, table = filled_study(size), filled_study(100, seed=1).table()
    rows = [{name: column[row : row + 1] for name, column in table.items()} for row in range(100)]
    return lambda: [study.add_trials(row) for row in rows]


@case("`enqueue` and run each", SINGLY)
def enqueue(size):
    study, starts = empty_study(), [trial.params for trial in filled_study(size, seed=1).trials]

    def run():
        for params in starts:
            study.enqueue(params)
        study.optimize(objective, trials=size, progress=False)

    return run


@case("`candidates`, all tried", SINGLY)
def candidates(size):
    table = filled_study(size).table()
    rows = {name: table[name] for name in SPACE}
    return lambda: empty_study(candidates=rows).optimize(objective, progress=False)
