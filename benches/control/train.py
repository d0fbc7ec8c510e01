"""Trains the policies that ship with the package."""

import math
from functools import partial

import numpy as np

from benches.control.runs import controlled
from benches.control.tasks import TRAINING, Task
from paretune.control import Policy, train_policy
from paretune.control.features import PAPER_FEATURES
from paretune.control.policy import SHIPPED

# Read off tuned runs of the training and development tasks. One start serves every optimiser.
FIXED = {"even_rate": 1, "inertia": -1, "surge": -1, "warm_up": 1}
SHARED_START = FIXED | {"length": -1, "slack": 0.35, "growth": -0.8, "depth": -0.5}
STARTS = {
    "open": SHARED_START | {"age": -0.25, "bias": 1.2},
    "timed": SHARED_START | {"remaining": 0.7, "horizon": -0.35, "bias": 1.85},
}
EFFORT = {"rounds": 6, "population": 12, "tasks_per_round": 7}
# The paper's policy starts as a fixed rate, so it has further to go.
PAPER_START_RATES = {"sgd": 0.1, "momentum": 0.01, "rmsprop": 0.003, "adam": 0.003}
PAPER_EFFORT = {"rounds": 10, "population": 16, "tasks_per_round": 3, "epsilon": 1, "deviations": {"bias": 1}}
DIGITS = 4


def from_any_rate(task: Task, policy: Policy, seed: int) -> float:
    return controlled(task, policy, seed, rate=10 ** np.random.default_rng(seed).uniform(-6, 0))


def train(family: str, kind: str, workers: int) -> Policy:
    if kind == "paper":
        start = dict.fromkeys(PAPER_FEATURES, 0.0) | {"bias": math.log(PAPER_START_RATES[family])}
    else:
        start = STARTS[kind]
    tasks = [partial(from_any_rate, task) for task in TRAINING.values()]
    effort = PAPER_EFFORT if kind == "paper" else EFFORT
    trained = train_policy(tasks, Policy(family, start), workers=workers, seed=0, **effort)
    policy = Policy(family, {name: round(weight, DIGITS) for name, weight in trained.weights.items()})
    policy.save(SHIPPED / f"{family}_{kind}.json")
    return policy
