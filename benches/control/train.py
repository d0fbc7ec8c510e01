"""Trains the policies that ship with the package."""

import math
from functools import partial

import numpy as np

from benches.control.runs import controlled
from benches.control.tasks import TRAINING, Task
from paretune.control import Policy, train_policy
from paretune.control.features import PAPER_FEATURES
from paretune.control.policy import SHIPPED

# Read off tuned runs of the training and development tasks.
SHARED_START = {
    "even_rate": 1,
    "inertia": -1,
    "length": -1,
    "slack": 0.25,
    "normalized": 0.5,
    "rise": -0.5,
    "depth": -0.3,
}
STARTS = {
    "timed": SHARED_START
    | {"growth": -0.4, "pretrained": -0.45, "ramp": 1, "remaining": 1, "horizon": -0.35, "bias": 1.9},
    "open": SHARED_START
    | {"growth": -0.6, "pretrained": -0.7, "warm_up": 0.5, "ramp": 0.5, "age": -0.4, "bias": 1.2},
}
# These weights carry a policy to larger networks and longer runs, of which small tasks can teach nothing.
HELD = dict.fromkeys(("length", "depth"), 0.0)
EFFORTS = {
    "timed": {
        "rounds": 4,
        "population": 6,
        "tasks_per_round": 4,
        "deviations": HELD | {"horizon": 0.0, "bias": 0.15},
    },
    "open": {"rounds": 2, "population": 4, "tasks_per_round": 4, "deviations": HELD},
}
# The other optimisers take Adam's weights, and learn only by how much their rates should differ.
BIAS_STARTS = {"sgd": 0.2, "momentum": 0.2, "rmsprop": 0.0}
BIAS_EFFORT = {"rounds": 2, "population": 4, "tasks_per_round": 3}
BIAS_TASKS = (
    "GPT, narrow",
    "CNN, batch norm",
    "CNN, plain",
    "LSTM, text",
    "MLP, wide",
    "Regression, Friedman",
)
# The paper's policy starts as a fixed rate, so it has further to go.
PAPER_START_RATES = {"sgd": 0.1, "momentum": 0.01, "rmsprop": 0.003, "adam": 0.003}
PAPER_EFFORT = {"rounds": 10, "population": 16, "tasks_per_round": 3, "epsilon": 1, "deviations": {"bias": 1}}
DIGITS = 4


def from_any_rate(task: Task, policy: Policy, seed: int) -> float:
    return controlled(task, policy, seed, rate=10 ** np.random.default_rng(seed).uniform(-6, 0))


def train(family: str, kind: str, workers: int) -> Policy:
    """Train a policy and save it. Those of Adam, and the timed ones, must come first."""
    names = TRAINING if family == "adam" or kind == "paper" else BIAS_TASKS
    tasks = [partial(from_any_rate, TRAINING[name]) for name in names]
    trained = partial(train_policy, tasks, workers=workers, seed=0)
    if kind == "paper":
        start = dict.fromkeys(PAPER_FEATURES, 0.0) | {"bias": math.log(PAPER_START_RATES[family])}
        policy = trained(Policy(family, start), **PAPER_EFFORT)
    elif family == "adam":
        policy = trained(Policy(family, STARTS[kind]), **EFFORTS[kind])
    elif kind == "timed":
        start = _like_adam(family, kind, BIAS_STARTS[family])
        policy = trained(start, deviations=dict.fromkeys(start.weights, 0.0) | {"bias": 0.3}, **BIAS_EFFORT)
    else:
        own, adams = (Policy.shipped(name, "timed").weights["bias"] for name in (family, "adam"))
        policy = _like_adam(family, kind, own - adams)
    policy = Policy(family, {name: round(weight, DIGITS) for name, weight in policy.weights.items()})
    policy.save(SHIPPED / f"{family}_{kind}.json")
    return policy


def _like_adam(family, kind, shift):
    weights = dict(Policy.shipped("adam", kind).weights)
    return Policy(family, weights | {"bias": weights["bias"] + shift})
