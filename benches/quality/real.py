"""Held-out jobs: scikit-learn models trained on its bundled data. Do not tune a sampler on these.

The objective is the validation loss over that of a constant prediction: the Brier score for
classes, the squared error otherwise. The best reachable loss is unknown, so regret counts from 0.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np

from benches.quality.task import HELD_OUT, Objective, Problem, Task
from paretune import Choice, Float, Int, Ordinal

BUDGET = 50
ROWS = 600
EPOCHS = 12
DIVERGED = 100.0

NETWORK = {
    "solver": Choice(["adam", "sgd"]),
    "learning_rate_init": Float(1e-4, 1.0, log=True),
    "momentum": Float(0.0, 0.99, when={"solver": "sgd"}),
    "beta_1": Float(0.5, 0.99, when={"solver": "adam"}),
    "alpha": Float(1e-6, 10.0, log=True),
    "activation": Choice(["relu", "tanh", "logistic"]),
    "batch_size": Ordinal([32, 64, 128]),
    "layers": Int(1, 2),
    "width_1": Int(4, 128, log=True),
    "width_2": Int(4, 128, log=True, when={"layers": 2}),
}
BOOSTING = {
    "n_estimators": Int(5, 40, log=True),
    "learning_rate": Float(0.01, 1.0, log=True),
    "subsample": Float(0.2, 1.0),
    "max_features": Float(0.05, 1.0, log=True),
    "min_samples_leaf": Int(1, 64, log=True),
    "growth": Choice(["by depth", "by leaf"]),
    "max_depth": Int(1, 6, when={"growth": "by depth"}),
    "max_leaf_nodes": Int(2, 32, log=True, when={"growth": "by leaf"}),
}


def _network(params: dict[str, Any], classify: bool) -> Any:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    widths = [params.pop(f"width_{layer + 1}") for layer in range(params.pop("layers"))]
    return (MLPClassifier if classify else MLPRegressor)(hidden_layer_sizes=widths, max_iter=EPOCHS, **params)


def _boosting(params: dict[str, Any], classify: bool) -> Any:
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    del params["growth"]
    params.setdefault("max_depth", None)
    return (GradientBoostingClassifier if classify else GradientBoostingRegressor)(**params)


MODELS = {"network": (NETWORK, _network), "boosting": (BOOSTING, _boosting)}


def _objective(model_name: str, dataset: str, seed: int) -> Objective:
    from sklearn import datasets
    from sklearn.preprocessing import scale

    x, y = getattr(datasets, f"load_{dataset}")(return_X_y=True)
    classify = dataset != "diabetes"
    x, y = scale(x), y if classify else scale(y)
    train, held = np.array_split(np.random.default_rng(seed).permutation(len(y))[:ROWS], 2)
    target = np.eye(y.max() + 1)[y[held]] if classify else y[held]

    def loss(params: dict[str, Any]) -> list[float]:
        model = MODELS[model_name][1](dict(params), classify).set_params(random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            try:
                model.fit(x[train], y[train])
            except ValueError as error:
                if "non-finite" not in str(error):
                    raise
                return [DIVERGED]
            predicted = model.predict_proba(x[held]) if classify else model.predict(x[held])
            return [float(np.fmin(np.mean((predicted - target) ** 2) / target.var(axis=0).mean(), DIVERGED))]

    return loss


def _problem(model_name: str, dataset: str) -> Problem:
    objective = partial(_objective, model_name, dataset)
    return Problem(MODELS[model_name][0], objective, np.zeros((1, 1)), np.ones(1))


TASKS = [
    Task(f"{model_name}-{dataset}", HELD_OUT, 1, partial(_problem, model_name, dataset), BUDGET)
    for model_name, dataset in (
        ("network", "digits"),
        ("network", "breast_cancer"),
        ("network", "diabetes"),
        ("boosting", "breast_cancer"),
        ("boosting", "diabetes"),
    )
]
