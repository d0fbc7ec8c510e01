"""Runs over seeds, rates and scales. Each is cached under its task's name and its policy's weights."""

import numpy as np

from benches.control import runs
from benches.control.data import MEMORY
from benches.control.tasks import TASKS
from paretune.control import Policy

# The search for a rate starts at this power of ten, or at a tenth of it for a pretrained network.
USUAL_POWERS = {"sgd": -0.5, "momentum": -1.0, "rmsprop": -2.5, "adam": -2.0}
SCALES = (1.0, 0.5, 2.0)


@MEMORY.cache
def scheduled(task: str, family: str, schedule: str, power: float, seed: int) -> float:
    return runs.scheduled(TASKS[task], family, seed, 10**power, schedule)


@MEMORY.cache
def controlled(task: str, policy: Policy, scale: float, seed: int) -> float:
    return runs.controlled(TASKS[task], policy, seed, scale)


@MEMORY.cache
def prodigy(task: str, seed: int) -> float:
    return runs.prodigy(TASKS[task], seed)


def schedules_of(task: str) -> tuple[str, ...]:
    """Return the schedules to beat. Pretrained networks are slow to run, and get only the usual one."""
    return ("linear",) if TASKS[task].pretrained else ("cosine", "linear")


def tried_powers(task: str, family: str, schedule: str) -> dict[float, float]:
    """Return the first seed's errors at half powers of ten, up to a worse one on each side of the best."""
    best = USUAL_POWERS[family] - TASKS[task].pretrained
    errors: dict[float, float] = {}
    while untried := [power for power in (best, best - 0.5, best + 0.5) if power not in errors]:
        errors |= {power: scheduled(task, family, schedule, power, 0) for power in untried}
        # Where all runs diverge, the search goes on downwards.
        best = min(sorted(errors), key=errors.get)
    return errors


def tuned(task: str, family: str, schedule: str, seeds: int) -> np.ndarray:
    """Return each seed's error at the rate that was best on the first."""
    errors = tried_powers(task, family, schedule)
    return np.array(
        [scheduled(task, family, schedule, min(errors, key=errors.get), seed) for seed in range(seeds)]
    )


def one_run(task: str, policy: Policy, seeds: int, scale: float = 1.0) -> np.ndarray:
    return np.array([controlled(task, policy, scale, seed) for seed in range(seeds)])


def best_scale(task: str, policy: Policy) -> float:
    """Return the scale that was best on the first seed."""
    return min(SCALES, key=lambda scale: controlled(task, policy, scale, 0))
