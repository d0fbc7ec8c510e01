"""The true regret of the pick with and without reruns, at equal total cost, where the truth is known."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import paretune as pt
from benches.training.score import random_runs
from benches.training.task import Params, Task

TRIALS = 60
RERUNS = 15
# Errors are in units of the gap from a typical one to a good one. The noise of a size is relative.
NOISE = 0.15
SIZE_NOISE = 0.05


class Truth(NamedTuple):
    space: dict[str, Any]
    #: Returns the error and the size, which may be at most 1.
    metrics: Callable[[Params], tuple[float, float]]


def of_lcbench(task: Task) -> Truth:
    """A search of these seven settings is still gaining when its budget ends."""
    errors, log_sizes = random_runs(task).T
    log_limit = np.quantile(log_sizes, 0.3)
    good = errors[log_sizes <= log_limit].min()

    def metrics(params: Params) -> tuple[float, float]:
        error, log_size = task.start(params, 0).advance(task.steps)
        return (error - good) / (np.median(errors) - good), np.exp(log_size - log_limit)

    return Truth(task.space, metrics)


def bowl(seed: int) -> Truth:
    """A search of these three settings soon levels off, against the limit."""
    x, y, widest = np.random.default_rng(seed).uniform(0.25, 0.75, 3)

    def metrics(params: Params) -> tuple[float, float]:
        error = 4 * ((params["x"] - x) ** 2 + (params["y"] - y) ** 2) + 2 * (widest - params["width"])
        return error, (0.5 + params["width"]) / (0.5 + widest)

    return Truth(dict.fromkeys(("x", "y", "width"), pt.Float(0, 1)), metrics)


def free_bowl(seed: int) -> Truth:
    """Like `bowl`, with no limit to meet."""
    centre = np.random.default_rng(seed).uniform(0.25, 0.75, 3)
    space = dict.fromkeys("xyz", pt.Float(0, 1))
    return Truth(space, lambda params: (4 * np.square(list(params.values()) - centre).sum(), 0.0))


def outcomes(truth: Truth, seed: int) -> dict[str, tuple[float, float, bool]]:
    """Return, for each way to end a search, the pick's true error, its stated one, and if it is too large."""

    def objective(trial: pt.Trial) -> dict[str, float]:
        error, size = truth.metrics(trial.params)
        noise = np.random.default_rng(trial.seed).standard_normal(2)
        return {"error": error + NOISE * noise[0], "size": size * np.exp(SIZE_NOISE * noise[1])}

    def outcome(study: pt.Study) -> tuple[float, float, bool]:
        error, size = truth.metrics((pick := study.best()).params)
        return error, pick.metrics["error"], size > 1

    longer, shorter = (
        pt.Study(truth.space, minimize="error", at_most={"size": 1}, seed=seed) for _ in range(2)
    )
    longer.optimize(objective, trials=TRIALS, progress=False)
    # The same seed would give the same first trials, so they are copied.
    shorter.add_trials(longer.table(longer.trials[: TRIALS - RERUNS]))
    found = {f"{TRIALS} trials": outcome(longer), f"{TRIALS - RERUNS} trials": outcome(shorter)}
    shorter.rerun_finalists(objective, trials=RERUNS, progress=False)
    return found | {f"{TRIALS - RERUNS} and {RERUNS} reruns": outcome(shorter)}


def rows(name: str, truths: Sequence[Truth]) -> list[list[str]]:
    def mean(values: np.ndarray) -> str:
        return f"{values.mean():+.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"

    found = [outcomes(truth, seed) for seed, truth in enumerate(truths)]
    by_method = {method: np.array([own[method] for own in found]).T for method in found[0]}
    plain = by_method[f"{TRIALS} trials"][0]
    return [
        [name, method, mean(true - plain), mean(true - stated), f"{breaks.sum():.0f} of {len(breaks)}"]
        for method, (true, stated, breaks) in by_method.items()
    ]
