"""Training a policy on whole training runs, with REPS."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from paretune.arguments import real_number, suggestion, whole_number
from paretune.control.policy import Policy
from paretune.control.reps import REPS
from paretune.execution.environment import environments
from paretune.kernels.arrays import Floats

Task: TypeAlias = Callable[[Policy, int], ArrayLike]

# How far each weight is tried from its start. The others follow from units or are guards, and stay.
DEVIATIONS = {
    "bias": 0.25,
    "length": 0.08,
    "slack": 0.08,
    "rise": 0.1,
    "growth": 0.1,
    "depth": 0.1,
    "ramp": 0.15,
    "age": 0.06,
    "remaining": 0.12,
    "horizon": 0.05,
    **dict.fromkeys(("change", "disagreement", "change_uncertainty", "disagreement_uncertainty"), 0.1),
}
# A run that diverges counts as this many times the error of the worst that did not.
DIVERGED = 2.0


def train_policy(
    tasks: Task | Sequence[Task],
    start: Policy,
    *,
    rounds: int = 10,
    population: int = 16,
    tasks_per_round: int | None = None,
    deviations: Mapping[str, float] | None = None,
    epsilon: float = 0.5,
    workers: int = 1,
    seed: int = 0,
    callback: Callable[[Policy], object] | None = None,
) -> Policy:
    """Return a policy with the features of `start`, trained to lower the tasks' errors.

    The result is the mean over the later half of the rounds.

    Args:
        tasks: Functions `task(policy, seed)` that train a model under a controller with that policy, and
            return its validation error. One may return its training losses instead, for the paper's reward.
        start: The policy to start from.
        rounds: The number of updates.
        population: The number of policies that each round runs, all on the same seeds and tasks.
        tasks_per_round: Takes so many tasks in turn. By default each round runs all.
        deviations: How far to try each named weight from its start, where 0 holds it fixed.
        epsilon: The limit on the KL divergence of each update.
        workers: The number of processes.
        seed: Makes the training repeatable.
        callback: Gets the policy after each round.
    """
    tasks = [tasks] if callable(tasks) else list(tasks)
    if not tasks or not all(map(callable, tasks)):
        raise TypeError("tasks must be functions task(policy, seed) that return a validation error")
    if not isinstance(start, Policy):
        raise TypeError(f'start must be a Policy, such as Policy.shipped("adam", "timed"), not {start!r}')
    rounds = whole_number(rounds, "rounds", 1)
    count = (
        len(tasks)
        if tasks_per_round is None
        else whole_number(tasks_per_round, "tasks_per_round", 1, len(tasks))
    )
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    sigma = _deviations(start, deviations or {})
    search = REPS(list(start.weights.values()), sigma, epsilon=epsilon, population=population, seed=seed)

    def policy_of(weights: Floats) -> Policy:
        return Policy(start.optimizer, dict(zip(start.weights, weights.tolist(), strict=True)))

    turns = np.concatenate([rng.permutation(len(tasks)) for _ in range(rounds)])
    means = []
    with _mapping(whole_number(workers, "workers", 1)) as mapped:
        for chosen in turns[: rounds * count].reshape(rounds, count):
            samples, seeds = search.ask(), rng.integers(2**31, size=count).tolist()
            policies = [policy_of(sample) for sample in samples]
            # Every task's runs are submitted before the first is awaited.
            runs = [
                mapped(tasks[i], policies, [s] * len(policies)) for i, s in zip(chosen, seeds, strict=True)
            ]
            rewards = np.mean([rewards_of(list(results)) for results in runs], axis=0)
            if np.ptp(rewards):
                search.tell(samples, rewards)
            means.append(search.mean)
            if callback:
                callback(policy_of(search.mean))
    if np.array_equal(search.mean, list(start.weights.values())):
        raise ValueError("every policy gave the same result: does the task pass policy= to its controller?")
    return policy_of(np.mean(means[rounds // 2 :], axis=0))


def rewards_of(results: Sequence[ArrayLike]) -> Floats:
    """Return the rewards of one task's runs: −ln of each error, or the paper's for lists of losses."""
    arrays = [np.asarray(result) for result in results]
    for result, array in zip(results, arrays, strict=True):
        if array.dtype.kind not in "fiu" or array.ndim > 1 or not array.size or (array < 0).any():
            raise ValueError(f"a task must return an error or a list of losses, none below 0, not {result!r}")
    if any(array.size > 1 for array in arrays):
        return np.array([paper_reward(array) for array in arrays])
    errors = np.array([array.item() for array in arrays], dtype=float)
    if not len(ordinary := errors[(errors > 0) & (errors < math.inf)]):
        return (errors == 0).astype(float)
    worst = DIVERGED * ordinary.max()
    return -np.log(np.nan_to_num(errors, nan=worst).clip(ordinary.min() / DIVERGED, worst))


def paper_reward(losses: ArrayLike) -> float:
    """Return the mean fall of the logarithm of the loss per step, or 0 for a run that diverged."""
    values = np.asarray(losses, dtype=float).clip(np.finfo(float).tiny)
    if values.size < 2 or not np.isfinite(values).all():
        return 0.0
    return (math.log(values[0]) - math.log(values[-1])) / (len(values) - 1)


def _deviations(start: Policy, given: Mapping[str, float]) -> list[float]:
    for name, deviation in given.items():
        if name not in start.weights:
            raise ValueError(f"the policy has no weight {name!r}; {suggestion(name, start.weights)}")
        real_number(deviation, f"the deviation of {name}", 0)
    return [given.get(name, DEVIATIONS.get(name, 0.0)) for name in start.weights]


@contextmanager
def _mapping(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a `map` that runs on so many processes, each with its share of the cores."""
    if workers == 1:
        yield map
        return
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(workers, env=environments(workers, None)[0])
    try:
        yield executor.map
    finally:
        executor.shutdown(kill_workers=True)
