"""Each sampler's ask and tell in a study that already has its trials, and on spaces of extreme shapes."""

from functools import partial

import numpy as np

import paretune as pt
from benches.scale.case import Case
from benches.scale.filled import empty_study, filled_study, metrics_of
from paretune.samplers import GP, HORD, NSGA2, OPAL, PPE, Auto, Expanding, Grid, ParetoCMA, ParetoDE, Random

#: Each sampler, with as many trials as are worth timing: it takes them one by one, and as one batch.
SAMPLERS = [
    *((sampler, 20) for sampler in (GP(), PPE(), HORD(), OPAL())),
    *((sampler, 200) for sampler in (Auto(), pt.samplers.Scalarized())),
    *((sampler, 2000) for sampler in (ParetoCMA(), ParetoDE(), NSGA2(), Random(), Grid(), Expanding())),
]
SHAPED_TRIALS = 10
TABLE_ROWS = 300_000


def one_by_one(study, count, metrics_of):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, metrics_of(trial.params))


def as_batch(study, count, metrics_of):
    batch = study.ask_batch(count)
    study.tell_batch(batch, metrics_of(batch.params))


def joined(sampler, size):
    """Return a study of `size` random trials that the sampler has not yet seen."""
    study = empty_study(sampler=sampler)
    study.add_trials(filled_study(size, stopper=None).table())
    return study


def first_ask(sampler, size):
    study = joined(sampler, size)
    return lambda: one_by_one(study, 1, metrics_of)


def later_asks(run, sampler, count, size):
    study = joined(sampler, size)
    one_by_one(study, 2, metrics_of)
    return lambda: run(study, count, metrics_of)


def floats(count):
    return {f"x{index}": pt.Float(0, 1) for index in range(count)}


def shaped(space, objectives, rows, sampler, size):
    """Ask and tell among `size` trials that are all on the front, in a table of `rows` unless that is 0."""
    rng, names = np.random.default_rng(0), [f"f{index}" for index in range(objectives)]

    def settings(count):
        draw = {pt.Float: lambda _: rng.random(count), pt.Choice: lambda s: rng.integers(s.size, size=count)}
        return {name: draw[type(setting)](setting) for name, setting in space.items()}

    def metrics(count=None):
        return dict(zip(names, rng.dirichlet(np.ones(objectives), count).T, strict=True))

    candidates = settings(rows) if rows else None
    study = pt.Study(space, minimize=names, sampler=sampler, candidates=candidates, seed=0)
    study.add_trials(settings(size) | metrics(size))
    return lambda: one_by_one(study, SHAPED_TRIALS, lambda _: metrics())


SHAPES = {
    "200 settings": (floats(200), 2, 0),
    "9 objectives": (floats(10), 9, 0),
    "a choice of 20,000": (floats(3) | {"choice": pt.Choice(range(20_000))}, 2, 0),
    f"a table of {TABLE_ROWS:,}": (floats(6), 2, TABLE_ROWS),
}

ASKS = [
    Case(f"`{type(sampler).__name__}`: {name}", prepare)
    for sampler, count in SAMPLERS
    for name, prepare in [
        ("the first ask and tell", partial(first_ask, sampler)),
        (f"{count:,} more", partial(later_asks, one_by_one, sampler, count)),
        (f"a batch of {count:,}", partial(later_asks, as_batch, sampler, count)),
    ]
]
SHAPED = [
    Case(
        f"`{type(sampler).__name__}`: the first {SHAPED_TRIALS} with {name}",
        partial(shaped, *shape, sampler),
        sizes=(100, 10_000),
    )
    for name, shape in SHAPES.items()
    for sampler in (GP(), HORD(), OPAL(), ParetoDE())
]
