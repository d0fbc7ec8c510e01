"""The presets' models, trained through their scikit-learn estimators."""

import time
import warnings
from typing import Any

import numpy as np

from benches.prior.datasets import split
from benches.training.task import Params

# Fewer bins than the libraries' 255 make the studies affordable, and change little on so few rows.
BINS = 63


def estimator(model: str, params: Params, is_classifier: bool, seed: int) -> Any:
    kind = "Classifier" if is_classifier else "Regressor"
    if model == "xgboost":
        import xgboost

        return getattr(xgboost, f"XGB{kind}")(**params, max_bin=BINS, n_jobs=1, random_state=seed)
    if model == "lightgbm":
        import lightgbm

        fixed = {"max_bin": BINS, "n_jobs": 1, "verbose": -1, "force_col_wise": True}
        return getattr(lightgbm, f"LGBM{kind}")(**params, **fixed, random_state=seed)
    from sklearn import ensemble, neural_network

    if model == "mlp":
        return getattr(neural_network, f"MLP{kind}")(**params, random_state=seed)
    return getattr(ensemble, f"HistGradientBoosting{kind}")(**params, max_bins=BINS, random_state=seed)


def _size(model: str, fitted: Any) -> int:
    """Return about how many leaves or weights it has."""
    if model == "xgboost":
        return len(fitted.get_booster().save_raw()) // 100
    if model == "lightgbm":
        lines = fitted.booster_.model_to_string().splitlines()
        return sum(int(line.partition("=")[2]) for line in lines if line.startswith("num_leaves="))
    if model == "mlp":
        return sum(weights.size for weights in fitted.coefs_)
    return sum(tree.get_n_leaf_nodes() for trees in fitted._predictors for tree in trees)


def train(model: str, dataset: str, params: Params, seed: int = 0, sized: bool = False) -> dict[str, float]:
    """Return the validation loss and error. For regression, both are the squared error."""
    data = split(dataset)
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fitted = estimator(model, params, data.classes > 0, seed).fit(data.x, data.y)
        seconds = time.process_time() - start
        if data.classes:
            chances = fitted.predict_proba(data.x_valid)
            loss = -np.log(chances[np.arange(len(chances)), data.y_valid].clip(1e-7)).mean()
            error = np.mean(chances.argmax(axis=1) != data.y_valid)
        else:
            loss = error = np.mean((fitted.predict(data.x_valid) - data.y_valid) ** 2)
    metrics = {"loss": float(loss), "error": float(error), "seconds": seconds}
    return metrics | ({"size": _size(model, fitted)} if sized else {})
