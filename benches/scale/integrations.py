"""Each integration, beside what its users would otherwise run."""

import os
from functools import partial
from unittest import mock

import numpy as np

import paretune as pt
from benches.scale.case import SIZES, Case, case
from benches.scale.filled import empty_study, metrics_of

# Optuna and scikit-learn keep an object per trial, and would need many minutes for a million.
SMALL, BOTH = SIZES[:1], SIZES[:2]


def _script(trial):
    params = {
        "lr": trial.suggest_float("lr", 1e-5, 0.05, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.6, step=0.05),
        "width": trial.suggest_int("width", 16, 2048, log=True),
        "depth": trial.suggest_int("depth", 1, 12),
        "batch": trial.suggest_categorical("batch", [16, 32, 64, 128, 256]),
        "optimizer": trial.suggest_categorical("optimizer", ["sgd", "adam", "lion"]),
    }
    if params["optimizer"] == "sgd":
        trial.suggest_float("momentum", 0.5, 0.99)
    metrics = metrics_of(params)
    return float(metrics["accuracy"]), metrics["latency"]


def _optuna_study(sampler: str):
    import optuna

    from paretune.integrations import OptunaSampler

    if hasattr(pt.samplers, sampler):
        built = OptunaSampler(getattr(pt.samplers, sampler)(), seed=0)
    else:
        built = getattr(optuna.samplers, sampler)(seed=0)
    return optuna.create_study(directions=["maximize", "minimize"], sampler=built)


def _optuna(sampler: str, size: int):
    return partial(_optuna_study(sampler).optimize, _script, n_trials=size)


OPTUNA = [
    Case("Optuna with `OptunaSampler()`", partial(_optuna, "Auto"), BOTH),
    Case("Optuna with its `TPESampler`", partial(_optuna, "TPESampler"), SMALL),
    Case("Optuna with its `NSGAIISampler`", partial(_optuna, "NSGAIISampler"), BOTH),
    Case("Optuna with its `RandomSampler`", partial(_optuna, "RandomSampler"), SMALL),
]


@case("`from_optuna`", BOTH)
def warm_start(size):
    from paretune.integrations import from_optuna

    source = _optuna_study("RandomSampler")
    source.optimize(_script, n_trials=size)
    return partial(from_optuna, source)


def _search(name: str, options: dict, size: int):
    from scipy.stats import loguniform, randint
    from sklearn.base import BaseEstimator
    from sklearn.model_selection import RandomizedSearchCV

    from paretune.integrations import ParetoSearchCV

    class Formula(BaseEstimator):
        """Costs nothing to fit, so that only the search is timed."""

        def __init__(self, lr=0.01, width=16, optimizer="sgd"):
            self.lr, self.width, self.optimizer = lr, width, optimizer

        def fit(self, X, y):
            return self

        def score(self, X, y):
            return metrics_of(vars(self) | {"depth": 4, "dropout": 0.1, "batch": 32})["accuracy"].item()

    space = {"lr": loguniform(1e-5, 0.05), "width": randint(16, 2048), "optimizer": ["sgd", "adam", "lion"]}
    kind = ParetoSearchCV if name == "ParetoSearchCV" else RandomizedSearchCV
    return partial(
        kind(Formula(), space, n_iter=size, cv=2, random_state=0, **options).fit, np.eye(8), np.ones(8)
    )


SEARCHES = [
    Case("`ParetoSearchCV`, 2 folds", partial(_search, "ParetoSearchCV", {}), BOTH),
    Case(
        "`ParetoSearchCV` with `Random`, 2 folds",
        partial(_search, "ParetoSearchCV", {"sampler": pt.samplers.Random()}),
        BOTH,
    ),
    Case("`RandomizedSearchCV`, 2 folds", partial(_search, "RandomizedSearchCV", {}), BOTH),
]


@case("`RayExecutor`, 2 workers", SMALL)
def on_ray(size):
    # These keep Ray on loopback. Its API server would also probe cloud metadata services.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    import ray

    from paretune.integrations.ray import RayExecutor

    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init("local", include_dashboard=False, num_cpus=2, num_gpus=0, object_store_memory=10**8)
    study, executor = empty_study(), RayExecutor()
    metrics = dict.fromkeys(("accuracy", "latency", "energy", "memory"), 1.0)
    return partial(study.optimize, lambda trial: metrics, trials=size, executor=executor, progress=False)
