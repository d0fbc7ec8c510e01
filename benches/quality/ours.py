"""Our samplers on a problem, with one worker or with several simulated ones."""

import heapq
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

import paretune as pt
from benches.quality.task import Objective, Problem
from paretune.errors import ExhaustedError

# Of the logarithm of a simulated trial's duration: one trial in six takes over 1.6 times the median.
DURATION_SPREAD = 0.5


def sampler_of(sampler: str) -> pt.samplers.Sampler:
    """`sampler` is a name in `pt.samplers`, or a call such as "ParetoCMA(population=8)"."""
    return eval(sampler if "(" in sampler else f"{sampler}()", vars(pt.samplers).copy())


def _study(sampler: str, problem: Problem, seed: int) -> pt.Study:
    built = sampler_of(sampler)
    names = list(_metrics(problem.typical))
    return pt.Study(problem.space, minimize=names, sampler=built, seed=seed, candidates=problem.rows)


def _metrics(values: Sequence[float]) -> dict[str, float]:
    return {f"loss{index}": value for index, value in enumerate(values)}


def search(sampler: str, problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    study = _study(sampler, problem, seed)
    study.optimize(lambda trial: _metrics(objective(trial.params)), trials=budget, progress=False)


def search_at_once(
    workers: int, sampler: str, problem: Problem, objective: Objective, seed: int, budget: int
) -> None:
    """Keep `workers` trials of random durations running, by ask and tell. Results count as they end."""
    study, running, now = _study(sampler, problem, seed), [], 0.0
    durations = np.random.default_rng(seed).lognormal(sigma=DURATION_SPREAD, size=budget).tolist()
    while True:
        with suppress(ExhaustedError):
            while durations and len(running) < workers:
                trial = study.ask()
                heapq.heappush(running, (now + durations.pop(), trial.number, trial))
        if not running:
            return
        now, _, trial = heapq.heappop(running)
        study.tell(trial, _metrics(objective(trial.params)))
