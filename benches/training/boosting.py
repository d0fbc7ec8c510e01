"""LightGBM and XGBoost, a round at a time. The size is the number of leaves that the settings allow."""

import math
from functools import cache
from typing import Any

import numpy as np

from benches.training.datasets import split
from benches.training.task import Params
from paretune import Float, Int

ROWS = 600
LIGHTGBM_ROUNDS = 52
LIGHTGBM = {
    "learning_rate": Float(0.01, 1.5, log=True),
    "num_leaves": Int(2, 48, log=True),
    "min_data_in_leaf": Int(1, 100, log=True),
    "feature_fraction": Float(0.1, 1.0),
    "bagging_fraction": Float(0.2, 1.0),
    "lambda_l1": Float(1e-3, 30.0, log=True),
    "lambda_l2": Float(1e-3, 300.0, log=True),
    "min_gain_to_split": Float(1e-4, 3.0, log=True),
}
XGBOOST_ROUNDS = 30
XGBOOST = {
    "eta": Float(0.01, 1.5, log=True),
    "max_depth": Int(1, 7),
    "min_child_weight": Float(0.1, 50.0, log=True),
    "subsample": Float(0.2, 1.0),
    "colsample_bytree": Float(0.2, 1.0),
    "colsample_bylevel": Float(0.2, 1.0),
    "alpha": Float(1e-3, 30.0, log=True),
    "lambda": Float(1e-3, 300.0, log=True),
    "gamma": Float(1e-4, 10.0, log=True),
}
BINS = 31


@cache
def _lightgbm_data(dataset: str) -> tuple[Any, Any]:
    import lightgbm

    data, options = split(dataset, ROWS), {"max_bin": BINS, "feature_pre_filter": False, "verbose": -1}
    train = lightgbm.Dataset(data.x, data.y, params=options).construct()
    return train, lightgbm.Dataset(data.x_valid, data.y_valid, reference=train, params=options).construct()


class LightGbm:
    def __init__(self, dataset: str, params: Params, seed: int) -> None:
        import lightgbm

        train, valid = _lightgbm_data(dataset)
        metrics = ["binary", "binary_error"] if split(dataset, ROWS).classes else ["l2", "l1"]
        fixed = {"bagging_freq": 1, "num_threads": 1, "force_col_wise": True, "verbose": -1}
        fixed |= {"objective": metrics[0], "metric": metrics, "seed": seed}
        self.booster = lightgbm.Booster(params | fixed, train)
        self.booster.add_valid(valid, "valid")
        self.leaves = params["num_leaves"]
        self.round = 0

    def advance(self, step: int) -> tuple[float, float]:
        while self.round < step:
            self.booster.update()
            self.round += 1
        return float(self.booster.eval_valid()[0][2]), math.log(self.leaves * step)

    def other_loss(self) -> float:
        return float(self.booster.eval_valid()[1][2])


@cache
def _xgboost_data(dataset: str) -> tuple[Any, Any]:
    import xgboost

    data = split(dataset, ROWS)
    return xgboost.DMatrix(data.x, data.y, nthread=1), xgboost.DMatrix(data.x_valid, nthread=1)


class XgBoost:
    def __init__(self, dataset: str, params: Params, seed: int) -> None:
        import xgboost

        self.data = split(dataset, ROWS)
        self.train, self.valid = _xgboost_data(dataset)
        objective = "binary:logistic" if self.data.classes else "reg:squarederror"
        # XGBoost's generator is shared among boosters, unless each round seeds it anew.
        fixed = {"objective": objective, "max_bin": BINS, "nthread": 1, "seed_per_iteration": True}
        self.booster = xgboost.Booster(params | fixed | {"seed": seed}, [self.train, self.valid])
        self.leaves = 2 ** params["max_depth"]
        self.round = 0

    def advance(self, step: int) -> tuple[float, float]:
        while self.round < step:
            self.booster.update(self.train, self.round)
            self.round += 1
        margin, y = (
            self.booster.predict(self.valid, output_margin=True, validate_features=False),
            self.data.y_valid,
        )
        self.errors = (margin > 0) != y if self.data.classes else np.abs(margin - y)
        losses = np.logaddexp(0, margin) - y * margin if self.data.classes else (margin - y) ** 2
        return float(losses.mean()), math.log(self.leaves * step)

    def other_loss(self) -> float:
        return float(self.errors.mean())
