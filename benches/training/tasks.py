"""Every task. A third were set aside before anything was tuned, and serve only for the final figures."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benches.training import boosting, networks, yahpo
from benches.training.task import Task


def _family(
    name: str, space: dict[str, Any], steps: int, model: Callable[..., Any], development: str, set_aside: str
) -> list[Task]:
    is_trained = name not in ("lcbench", *yahpo.RBV2)
    return [
        Task(name, dataset, space, steps, partial(model, dataset), is_set_aside, is_trained)
        for datasets, is_set_aside in ((development, False), (set_aside, True))
        for dataset in datasets.split()
    ]


def _rbv2(name: str, development: str, set_aside: str) -> list[Task]:
    return _family(name, yahpo.RBV2[name], 1, partial(yahpo.Rbv2, name), development, set_aside)


TASKS = [
    *_family(
        "network",
        networks.PERCEPTRON,
        networks.PERCEPTRON_EPOCHS,
        networks.Perceptron,
        "digits clusters friedman cancer",
        "mnist spirals",
    ),
    *_family(
        "lightgbm",
        boosting.LIGHTGBM,
        boosting.LIGHTGBM_ROUNDS,
        boosting.LightGbm,
        "friedman odd_digits affairs",
        "odd_mnist visits",
    ),
    *_family(
        "xgboost",
        boosting.XGBOOST,
        boosting.XGBOOST_ROUNDS,
        boosting.XgBoost,
        "clusters diabetes cancer",
        "cars",
    ),
    *_family("cnn", networks.CNN, networks.CNN_EPOCHS, networks.Cnn, "digits smudged", "mnist"),
    *_family(
        "lcbench",
        yahpo.LCBENCH,
        yahpo.LCBENCH_EPOCHS,
        yahpo.LcBench,
        "3945 126025 146212 167152 167168 167185 168329 168335 168908 189862 189866 189908",
        "34539 167149 167181 168331 168910 189905",
    ),
    *_rbv2("rbv2_xgboost", "16 41143 1487 54", "470 182"),
    *_rbv2("rbv2_rpart", "40981 4134 375 1478", "188 60"),
]
FAMILIES = list(dict.fromkeys(task.family for task in TASKS))
