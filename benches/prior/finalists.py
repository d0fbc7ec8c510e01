"""The true regret of the pick with and without reruns, at equal total cost, where the truth is known.

The tasks are LCBench's surrogates with added noise, in units of the gap from a typical error to the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import paretune as pt
from benches.training.score import random_runs
from benches.training.task import Params, Task

TRIALS = 60
RERUNS = 15
NOISE = 0.15
# The limited size is measured with this relative noise, as a latency would be.
SIZE_NOISE = 0.1


class Outcome(NamedTuple):
    #: The pick's true error, and how much lower it was said to be, in units of the gap.
    regret: float
    overstatement: float
    breaks_limit: bool


def outcomes(task: Task, seed: int) -> dict[str, Outcome]:
    """Return what becomes of a search that spends its last trials on reruns, and of one that searches on."""
    errors, log_sizes = random_runs(task).T
    limit = float(np.exp(np.quantile(log_sizes, 0.3)))
    best = errors[np.exp(log_sizes) <= limit].min()
    gap = np.median(errors) - best

    def truth(params: Params) -> tuple[float, float]:
        error, log_size = task.start(params, 0).advance(task.steps)
        return (error - best) / gap, np.exp(log_size)

    def objective(trial: pt.Trial) -> dict[str, float]:
        (error, size), noise = truth(trial.params), np.random.default_rng(trial.seed).standard_normal(2)
        return {"error": error + NOISE * noise[0], "size": size * np.exp(SIZE_NOISE * noise[1])}

    def outcome(study: pt.Study) -> Outcome:
        error, size = truth((pick := study.best()).params)
        return Outcome(error, error - pick.metrics["error"], size > limit)

    def new_study() -> pt.Study:
        return pt.Study(task.space, minimize="error", at_most={"size": limit}, seed=seed)

    searching, rerunning = new_study(), new_study()
    searching.optimize(objective, trials=TRIALS, progress=False)
    # The same seed would give the same first trials, so they are copied.
    rerunning.add_trials(searching.table(searching.trials[: TRIALS - RERUNS]))
    rerunning.rerun_finalists(objective, trials=RERUNS, progress=False)
    return {
        f"{TRIALS} trials": outcome(searching),
        f"{TRIALS - RERUNS} and {RERUNS} reruns": outcome(rerunning),
    }


def rows(tasks: Sequence[Task], seeds: int) -> list[list[str]]:
    found = [outcomes(task, seed) for task in tasks for seed in range(seeds)]
    table = []
    for method in found[0]:
        regret, overstatement, breaks = np.array([own[method] for own in found]).T
        cells = (
            f"{own.mean():.3f} ± {own.std(ddof=1) / np.sqrt(len(own)):.3f}" for own in (regret, overstatement)
        )
        table.append([method, *cells, f"{breaks.sum():.0f} of {len(breaks)}"])
    return table
