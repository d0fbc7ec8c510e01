"""A study to measure on: a mixed space with conditions, three objectives, a limit, and every state."""

import numpy as np

import paretune as pt

SPACE = {
    "lr": pt.Float(1e-5, 1e-1, log=True),
    "dropout": pt.Float(0, 0.6, step=0.05),
    "width": pt.Int(16, 2048, log=True),
    "depth": pt.Int(1, 12),
    "batch": pt.Ordinal([16, 32, 64, 128, 256]),
    "optimizer": pt.Choice(["sgd", "adam", "lion"]),
    "momentum": pt.Float(0.5, 0.99, when={"optimizer": "sgd"}),
    "schedule": pt.Choice(["cosine", "linear"], when={"optimizer": ["adam", "lion"]}),
}
GOAL = {"maximize": "accuracy", "minimize": ["latency", "energy"], "at_most": {"memory": 4000}}
EPOCHS = 9
#: A fifth of the trials, and at most this many, have a learning curve, and may be stopped.
MAX_CURVES = 200
BATCH = 50_000


def metrics_of(params):
    """Score one trial's settings, or a batch's columns. The highest learning rates diverge to NaN."""
    size, rate = params["width"] * params["depth"], np.log10(params["lr"])
    error = 2 / size**0.5 + 0.02 * (rate + 3) ** 2 + 0.2 * (params["dropout"] - 0.2) ** 2
    error = error + 0.01 * (params["optimizer"] == "sgd") + 1e-4 * params["batch"]
    return {
        "accuracy": np.where(rate > -1.15, np.nan, 1 / (1 + error)),
        "latency": params["depth"] * (1 + params["width"] / 300),
        "energy": size**0.7 * (1 + 40 / params["batch"]) / (rate + 6),
        "memory": size * params["batch"] / 100,
    }


def learning_curve(trial, epochs: int = EPOCHS):
    """An objective that yields after each epoch."""
    final = {name: float(value) for name, value in metrics_of(trial.params).items()}
    for epoch in range(1, epochs + 1):
        yield final | {"accuracy": final["accuracy"] * (1 - 0.5 / epoch + 0.5 / epochs)}


def empty_study(**options) -> pt.Study:
    """Return a study of `SPACE` and `GOAL`. `options` go to `Study`; the sampler is `Random` by default."""
    return pt.Study(SPACE, **GOAL | {"sampler": pt.samplers.Random(), "seed": 0} | options)


def filled_study(size: int, **options) -> pt.Study:
    """Return such a study with `size` finished trials, of which about 4% have failed."""
    study = empty_study(**{"stopper": pt.stoppers.Median()} | options)
    study.optimize(learning_curve, trials=min(size // 5, MAX_CURVES), progress=False)
    while left := size - len(study.trials):
        batch = study.ask_batch(min(left, BATCH))
        study.tell_batch(batch, metrics_of(batch.params))
    return study
