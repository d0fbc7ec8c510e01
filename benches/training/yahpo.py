"""Surrogates of recorded runs, from YAHPO Gym (Pfisterer and others, 2022): LCBench, XGBoost and rpart."""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benches.training.task import Params
from paretune import Choice, Float, Int

FOLDER = (Path(__file__).parents[3] / "shared" / "data" / "yahpo").resolve()
LCBENCH_EPOCHS = 52
# Each space lists its numbers in the order of the surrogate's inputs.
LCBENCH = {
    "batch_size": Int(16, 512, log=True),
    "learning_rate": Float(1e-4, 0.1, log=True),
    "momentum": Float(0.1, 0.99),
    "weight_decay": Float(1e-5, 0.1),
    "num_layers": Int(1, 5),
    "max_units": Int(64, 1024, log=True),
    "max_dropout": Float(0.0, 1.0),
}
IMPUTE = {"num.impute.selected.cpo": Choice(["impute.mean", "impute.median", "impute.hist"])}
TREES = {"booster": ["gbtree", "dart"]}
RBV2 = {
    "rbv2_xgboost": {
        "booster": Choice(["gblinear", "gbtree", "dart"]),
        **IMPUTE,
        "nrounds": Int(7, 2981, log=True),
        "eta": Float(math.exp(-7), 1.0, log=True, when=TREES),
        "gamma": Float(math.exp(-10), math.exp(2), log=True, when=TREES),
        "lambda": Float(math.exp(-7), math.exp(7), log=True),
        "alpha": Float(math.exp(-7), math.exp(7), log=True),
        "subsample": Float(0.1, 1.0),
        "max_depth": Int(1, 15, when=TREES),
        "min_child_weight": Float(math.e, math.exp(5), log=True, when=TREES),
        "colsample_bytree": Float(0.01, 1.0, when=TREES),
        "colsample_bylevel": Float(0.01, 1.0, when=TREES),
        "rate_drop": Float(0.0, 1.0, when={"booster": "dart"}),
        "skip_drop": Float(0.0, 1.0, when={"booster": "dart"}),
    },
    "rbv2_rpart": {
        **IMPUTE,
        "cp": Float(math.exp(-7), 1.0, log=True),
        "maxdepth": Int(1, 30),
        "minbucket": Int(1, 100),
        "minsplit": Int(1, 100),
    },
}
# The share of the data and the repetition that make a whole run.
WHOLE_RUN = (1, 10)
# Most runs are stopped early, so a curve is predicted in pieces.
PIECE = 13


@cache
def _surrogate(scenario: str) -> tuple[Any, dict[str, dict[str, int]]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(FOLDER / scenario / "model.onnx", options)
    return session, json.loads((FOLDER / scenario / "encoding.json").read_text())


def _predict(scenario: str, categories: dict[str, str], rows: list[list[float]]) -> np.ndarray:
    session, encoding = _surrogate(scenario)
    codes = [encoding[name][value] for name, value in categories.items()]
    inputs = {"x_cat": np.array([codes] * len(rows), np.int32), "x_cont": np.array(rows, np.float32)}
    return session.run(None, inputs)[0]


class LcBench:
    """Its loss is the validation error, and its size the hidden weights of a funnel-shaped network."""

    def __init__(self, dataset: str, params: Params, seed: int) -> None:
        self.categories = {"OpenML_task_id": dataset}
        self.numbers = [params[name] for name in LCBENCH]
        widths = params["max_units"] * np.linspace(1, 0, params["num_layers"], endpoint=False)
        self.log_size = math.log(100 * widths[0] + widths[:-1] @ widths[1:])
        self.outputs: dict[int, np.ndarray] = {}

    def advance(self, step: int) -> tuple[float, float]:
        if step not in self.outputs:
            epochs = range(step, min(step + PIECE, LCBENCH_EPOCHS + 1))
            outputs = _predict("lcbench", self.categories, [[epoch, *self.numbers] for epoch in epochs])
            self.outputs.update(zip(epochs, outputs, strict=True))
        self.latest = self.outputs[step]
        return float(1 - self.latest[1] / 100), self.log_size

    def other_loss(self) -> float:
        return float(self.latest[2])


class Rbv2:
    """Its loss is the error rate. It has no curve and no size."""

    def __init__(self, scenario: str, dataset: str, params: Params, seed: int) -> None:
        self.scenario, self.dataset, self.params = scenario, dataset, params

    def advance(self, step: int) -> tuple[float, float]:
        space = RBV2[self.scenario]
        choices = {name: self.params[name] for name, setting in space.items() if isinstance(setting, Choice)}
        numbers = [self.params.get(name) or 0 for name in space if name not in choices]
        outputs = _predict(self.scenario, {"task_id": self.dataset} | choices, [[*numbers, *WHOLE_RUN]])
        return 1 - float(outputs[0, 0]), 0.0
