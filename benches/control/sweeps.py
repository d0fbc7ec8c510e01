"""Runs over seeds and starting rates. Each is cached under its task's name and its policy's weights."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from joblib import Memory, Parallel, delayed
from platformdirs import user_cache_path

from benches.control import runs
from benches.control.tasks import DEVELOPMENT, UNSEEN
from paretune.control import Policy

MEMORY = Memory(user_cache_path("paretune") / "control", verbose=0)
DECADES = [-6.0, -5.0, -4.0, -3.0, -2.0, -1.0, 0.0]


class Method(NamedTuple):
    name: str
    family: str = "adam"
    policy: Policy | None = None


def shipped(family: str, kind: str) -> Method:
    return Method("controller", family, Policy.shipped(family, kind))


@MEMORY.cache
def run(task_name: str, method: Method, log_rate: float, seed: int) -> float:
    task, rate = (UNSEEN | DEVELOPMENT)[task_name], 10**log_rate
    if method.policy:
        return runs.controlled(task, method.policy, seed, rate)
    if method.name == "Schedule-Free":
        return runs.schedule_free(task, seed, rate)
    if method.name.startswith("Prodigy"):
        return runs.prodigy(task, seed, "cosine" in method.name, "corrected" in method.name)
    return runs.fixed(task, method.family, seed, rate, cosine=method.name == "cosine")


def errors(task: str, method: Method, log_rates: Iterable[float], seeds: int, workers: int) -> np.ndarray:
    """Return a row of errors for each rate, with a column for each seed."""
    jobs = [delayed(run)(task, method, float(rate), seed) for rate in log_rates for seed in range(seeds)]
    return np.reshape(Parallel(workers)(jobs), (-1, seeds))


def best_prodigy(task: str, name: str, seeds: int, workers: int) -> Method:
    """Return Prodigy with or without its bias correction, whichever has the lower mean error."""
    methods = Method(name), Method(f"{name}, corrected")
    return min(methods, key=lambda method: errors(task, method, [0.0], seeds, workers).mean())


def tuned(task: str, method: Method, seeds: int, workers: int) -> tuple[float, float]:
    """Return the mean error at the best of seven rates, and at the best of it and its half-decade neighbours.

    The first seed picks among the seven.
    """
    best = DECADES[errors(task, method, DECADES, 1, workers).argmin()]
    means = errors(task, method, [best, best - 0.5, best + 0.5], seeds, workers).mean(axis=1)
    return means[0], means.min()
