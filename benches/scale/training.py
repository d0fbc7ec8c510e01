"""Steps, pauses, budgets and callbacks: further trials in a study that already has its trials."""

import io
import sys
from functools import partial

import numpy as np

import paretune as pt
from benches.scale.case import Case, case
from benches.scale.filled import EPOCHS, filled_study, learning_curve, metrics_of
from benches.scale.running import objective

MORE = 200
ROUNDS = 1000


def given_steps(trial):
    """Report fractional steps, and go on from the step at which the trial was paused."""
    for epoch, metrics in enumerate(learning_curve(trial), 1):
        if epoch / 2 > trial.start_step and not trial.report(metrics, step=epoch / 2):
            return


def step_metric(trial):
    for epoch, metrics in enumerate(learning_curve(trial), 1):
        yield metrics | {"epoch": epoch}


def more_trials(function, study_options, run_options, size):
    """The first further trial is not timed, since it reads the whole study."""
    sys.stderr = io.StringIO()  # For the progress bar.
    study = filled_study(size, **{"stopper": None} | study_options)
    run = partial(study.optimize, function, **{"progress": False} | run_options)
    run(trials=size + 1)
    return partial(run, trials=size + 1 + MORE)


def more(name, function, run_options=None, **study_options) -> Case:
    return Case(
        f"{MORE} more trials: {name}", partial(more_trials, function, study_options, run_options or {})
    )


HALVING, AUTO = pt.stoppers.Halving(), pt.stoppers.Auto(max_steps=EPOCHS)

TRAINING = [
    more("no steps", objective),
    more("`budget=`", objective, {"budget": 1e9}),
    more("a progress bar", objective, {"progress": True}),
    more("a callback that reads `best()`", objective, {"callbacks": lambda study, _: study.best()}),
    more("a callback that reads `spent`", objective, {"callbacks": lambda study, _: study.spent}),
    more(f"{EPOCHS} counted steps", learning_curve),
    more(f"{EPOCHS} given steps", given_steps),
    more("`Halving`", learning_curve, stopper=HALVING),
    more("`Halving` with pauses", given_steps, stopper=HALVING, resumable=True),
    more("`stoppers.Auto`", learning_curve, stopper=AUTO),
    more("stored, with pauses", given_steps, stopper=HALVING, resumable=True, storage="study.db"),
]


@case("`optimize` with `budget=` and a cost metric, vectorised")
def vectorized_budget(size):
    study = filled_study(0, stopper=None, cost="cost")

    def priced(batch):
        return metrics_of(batch.params) | {"cost": np.ones(len(batch))}

    return partial(study.optimize, priced, budget=size, vectorized=True, progress=False)


@case(f"{MORE} more trials: {EPOCHS} steps named by `step=`", sizes=(100, 10_000))
def named_steps(size):
    study = filled_study(0, stopper=None, step="epoch")
    study.optimize(step_metric, trials=size, progress=False)
    return partial(study.optimize, step_metric, trials=size + MORE, progress=False)


def boosting(study_options, _):
    """The data are tiny, so that a round's time is mostly the callback's. Without options there is none."""
    import lightgbm

    from paretune.integrations.lightgbm import TrialCallback

    features = np.random.default_rng(0).random((100, 2))
    data = lightgbm.Dataset(features, features.sum(axis=1))
    callbacks = []
    if study_options is not None:
        study = pt.Study(
            {"rate": pt.Float(0.01, 0.1)}, minimize="l2", sampler=pt.samplers.Random(), **study_options
        )
        callbacks.append(TrialCallback(study.ask()))
        assert callbacks[0].checkpoint is None
    return partial(lightgbm.train, {"verbose": -1}, data, ROUNDS, [data], ["valid"], callbacks=callbacks)


BOOSTING = [
    Case(f"{ROUNDS:,} rounds of LightGBM, {name}", partial(boosting, options), [100])
    for name, options in {
        "alone": None,
        "with `TrialCallback`": {},
        "with `TrialCallback`, stored and resumable": {"storage": "study.db", "resumable": True},
    }.items()
]
