"""The methods that we compare with, each with its default options.

Ordered values reach a peer as integer indices, so that it can use their order. pySOT has no
categories, so it gets those as indices too, and it takes one objective only. On a table that lacks
some combinations, a proposal goes to the nearest unevaluated row in unit coordinates, and the peer
learns that row's settings with its result. On a full grid a peer may repeat itself, as it would
for a user.
"""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from benches.quality.cache import run_path, save_run
from benches.quality.task import HELD_OUT, Objective, Problem, Task, record
from paretune import Choice, Float, Int, Ordinal


class _UnevaluatedRows:
    """The rows of an incomplete table, as indices of each setting's values."""

    def __init__(self, problem: Problem, seed: int) -> None:
        assert problem.rows is not None
        columns = [np.searchsorted(s.values, problem.rows[name]) for name, s in problem.space.items()]
        # Shuffled, so that ties in distance are broken at random.
        self.left = np.random.default_rng(seed).permutation(np.column_stack(columns))
        self.spans = self.left.max(axis=0)

    def take_nearest(self, indices: Sequence[float]) -> list[int]:
        nearest = np.argmin((((self.left - indices) / self.spans) ** 2).sum(axis=1))
        row, self.left = self.left[nearest], np.delete(self.left, nearest, axis=0)
        return row.tolist()


def _decode(space: dict[str, Any], encoded: dict[str, Any]) -> dict[str, Any]:
    return {
        name: space[name].values[int(code)] if isinstance(space[name], Ordinal | Choice) else code
        for name, code in encoded.items()
    }


def _suggest(trial: Any, name: str, setting: Any) -> Any:
    if isinstance(setting, Choice):
        return trial.suggest_categorical(name, list(range(len(setting.values))))
    if isinstance(setting, Ordinal):
        return trial.suggest_int(name, 0, len(setting.values) - 1)
    suggest = trial.suggest_int if isinstance(setting, Int) else trial.suggest_float
    return suggest(name, setting.low, setting.high, log=setting.log)


def _is_active(setting: Any, params: dict[str, Any]) -> bool:
    return all(params.get(parent) == value for parent, value in (setting.when or {}).items())


def _optuna(sampler: str, problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    directions = ["minimize"] * problem.front.shape[1]
    study = optuna.create_study(directions=directions, sampler=getattr(optuna.samplers, sampler)(seed=seed))
    rows = None if problem.rows is None else _UnevaluatedRows(problem, seed)
    for _ in range(budget):
        trial, params = study.ask(), {}
        for name, setting in problem.space.items():
            if _is_active(setting, params):
                params |= _decode(problem.space, {name: _suggest(trial, name, setting)})
        if rows is None:
            study.tell(trial, objective(params))
            continue
        row = dict(zip(params, rows.take_nearest([trial.params[name] for name in params]), strict=True))
        values = objective(_decode(problem.space, row))
        # Optuna's samplers ignore failed trials, so this replaces the proposal by the row.
        study.tell(trial, state=optuna.trial.TrialState.FAIL)
        study.add_trial(optuna.create_trial(params=row, distributions=trial.distributions, values=values))


def _random(problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    if problem.rows is None:
        _optuna("RandomSampler", problem, objective, seed, budget)
        return
    for row in _UnevaluatedRows(problem, seed).left[:budget]:
        objective(_decode(problem.space, dict(zip(problem.space, row, strict=True))))


def _pysot(problem: Problem, objective: Objective, seed: int, budget: int) -> None:
    """DYCORS with a cubic RBF and a symmetric Latin hypercube, as in pySOT's own examples."""
    from poap.controller import SerialController
    from pySOT.experimental_design import SymmetricLatinHypercube
    from pySOT.optimization_problems import OptimizationProblem
    from pySOT.strategy import DYCORSStrategy
    from pySOT.surrogate import RBFInterpolant

    settings = list(problem.space.values())
    continuous = np.array([isinstance(setting, Float) for setting in settings])
    bounds = [(s.low, s.high) if isinstance(s, Float) else (0, len(s.values) - 1) for s in settings]
    rows = None if problem.rows is None else _UnevaluatedRows(problem, seed)

    class Box(OptimizationProblem):
        def __init__(self) -> None:
            self.dim = len(settings)
            self.lb, self.ub = np.array(bounds, dtype=float).T
            self.int_var, self.cont_var = np.flatnonzero(~continuous), np.flatnonzero(continuous)

        def eval(self, x: np.ndarray) -> float:
            return objective(_decode(problem.space, dict(zip(problem.space, x, strict=True))))[0]

    class Strategy(DYCORSStrategy):
        def make_proposal(self, x: np.ndarray) -> Any:
            return super().make_proposal(x if rows is None else np.array(rows.take_nearest(x), dtype=float))

    np.random.seed(seed)  # noqa: NPY002 (pySOT draws from the global generator)
    box = Box()
    controller = SerialController(box.eval)
    design = SymmetricLatinHypercube(box.dim, 2 * (box.dim + 1))
    controller.strategy = Strategy(budget, box, design, RBFInterpolant(box.dim, box.lb, box.ub))
    controller.run()


PEERS = {
    "random": _random,
    "optuna-tpe": partial(_optuna, "TPESampler"),
    "pysot": _pysot,
    "optuna-gp": partial(_optuna, "GPSampler"),
}
SLOW_PEER = "optuna-gp"
# Past the start-up trials of Optuna's samplers, which import their models on first use.
WARM_UP_BUDGET = 45


def peers_of(task: Task) -> list[str]:
    if task.family == HELD_OUT:
        return ["random", "optuna-tpe"]
    return [peer for peer in PEERS if peer != "pysot" or task.objectives == 1]


def fill_cache(tasks: Sequence[Task], peers: Sequence[str], seeds: int) -> None:
    """Make the runs that the cache lacks, seed by seed and the slow peer last, so that any part is usable."""
    jobs = [(peer, seed, task) for seed in range(seeds) for task in tasks for peer in peers_of(task)]
    warm = set()
    for peer, seed, task in sorted(jobs, key=lambda job: job[0] == SLOW_PEER):
        path = run_path(task, peer, seed)
        if peer not in peers or path.exists():
            continue
        search = partial(PEERS[peer], task.problem)
        with warnings.catch_warnings(action="ignore"):
            if peer not in warm:
                search(task.problem.objective(seed), seed, WARM_UP_BUDGET)
                warm.add(peer)
            run = record(search, task, seed)
        save_run(path, run)
        print(f"{peer} on {task.name}, seed {seed}: {run.seconds:.1f} s", file=sys.stderr, flush=True)
