"""Reading a study: its front, its picks, its tables and its hypervolume."""

from functools import partial

import numpy as np

import paretune as pt
from benches.scale.case import Case, case
from benches.scale.filled import filled_study, metrics_of

POLLS = 100


def on_filled(read, size):
    return partial(read, filled_study(size))


def wide_front_study(objectives: int, size: int) -> pt.Study:
    """Return a study whose trials lie on a sphere, so that the front holds all of them."""
    names = [f"f{index}" for index in range(objectives)]
    space = {name: pt.Float(0.01, 1) for name in names}
    study = pt.Study(space, minimize=names, sampler=pt.samplers.Random(), seed=0)
    batch = study.ask_batch(size)
    study.tell_batch(batch, on_sphere(batch.params))
    return study


def on_sphere(params):
    radius = sum(value**2 for value in params.values()) ** 0.5
    return {name: value / radius for name, value in params.items()}


def on_wide_front(objectives, read, size):
    return partial(read, wide_front_study(objectives, size))


def polling(study: pt.Study, score, read):
    def poll():
        for _ in range(POLLS):
            trial = study.ask()
            study.tell(trial, score(trial.params))
            read(study)

    read(study)
    return poll


READS = [
    Case(name, partial(on_filled, read))
    for name, read in {
        "`front`": lambda study: study.front,
        "`best()`": pt.Study.best,
        "`best(metric)`": lambda study: study.best("accuracy"),
        "`best(metric, at_most=...)`": lambda study: study.best("accuracy", at_most={"latency": 5}),
        "`summary`": pt.Study.summary,
        "`hypervolume`": pt.Study.hypervolume,
        "`hypervolume_history`": pt.Study.hypervolume_history,
        "`table`": pt.Study.table,
        "Every trial's `params` and `metrics`": lambda study: sum(
            len(t.params | t.metrics) for t in study.trials
        ),
    }.items()
]


@case("`table` into pandas")
def into_pandas(size):
    import pandas

    study = filled_study(size)
    return lambda: pandas.DataFrame(study.table())


@case("`table` into Polars")
def into_polars(size):
    import polars

    study = filled_study(size)
    return lambda: polars.DataFrame(study.table())


@case("`table` with 200 metrics", sizes=(100, 10_000))
def many_metrics(size):
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="m0", sampler=pt.samplers.Random(), seed=0)
    batch = study.ask_batch(size)
    study.tell_batch(batch, {f"m{power}": np.cos(power * batch.params["x"]) for power in range(200)})
    return study.table


@case("`table` with a text metric")
def text_metric(size):
    study = pt.Study({"x": pt.Float(0, 1)}, minimize="loss", sampler=pt.samplers.Random(), seed=0)
    batch = study.ask_batch(size)
    study.tell_batch(batch, {"loss": batch.params["x"], "host": np.full(size, "node-1", dtype=object)})
    return study.table


@case("`expected_front`", sizes=(100,))
def expected_front(size):
    return filled_study(size).expected_front


@case(f"{POLLS} more trials, with `front`, `best` and `hypervolume` after each")
def polled(size):
    def read(study):
        return study.front, study.best(), study.best("accuracy", at_most={"latency": 5}), study.hypervolume()

    return polling(filled_study(size), metrics_of, read)


WIDE_FRONTS = [
    Case(
        f"All on a front of {objectives} objectives: {name}", partial(on_wide_front, objectives, read), sizes
    )
    for objectives, name, read, sizes in [
        (2, "`best()`", pt.Study.best, (100, 10_000, 1_000_000)),
        (5, "`best()`", pt.Study.best, (100, 10_000, 1_000_000)),
        (2, "`hypervolume_history`", pt.Study.hypervolume_history, (100, 10_000, 1_000_000)),
        (3, "`hypervolume_history`", pt.Study.hypervolume_history, (100, 10_000)),
    ]
]


@case(f"All on a front of 3 objectives: {POLLS} more trials, with `front` after each", sizes=(100, 10_000))
def polled_wide_front(size):
    return polling(wide_front_study(3, size), on_sphere, lambda study: study.front)
