"""What earlier studies, presets and the rerun of finalists save, and the studies that presets ship.

A saving is as in the training benchmark: the other side's trials over ours, to the best mean regret that both
reach within a quarter, a half and all of the budget. Finished runs are cached under --label.
"""

import argparse
import logging
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import paretune as pt
from benches.prior import finalists, presets, transfer
from benches.prior.datasets import LEARNED, SET_ASIDE
from benches.prior.rebuild import TRIALS, rebuild
from benches.quality.cache import FOLDER, load_run, save_run
from benches.quality.task import Run
from benches.timing import print_table
from benches.training import score
from benches.training.search import Search
from benches.training.task import MODES, Task
from benches.training.tasks import FAMILIES, TASKS
from paretune.benchmarks import Regret

# Optuna's default sampler starts with so many random trials.
RANDOM_TRIALS = 10

Runs = dict[str, list[Run]]


def _runs(task: Task, methods: Mapping[str, Callable[[Task, int], Run]], options: argparse.Namespace) -> Runs:
    runs: Runs = {method: [] for method in methods}
    for method, seed in ((method, seed) for method in methods for seed in range(options.seeds)):
        if not (path := FOLDER / "prior" / options.label / method / f"{task.name}_seed{seed}.json").exists():
            save_run(path, methods[method](task, seed))
        runs[method].append(load_run(path))
    print(task.name, file=sys.stderr, flush=True)
    return runs


def _print_savings(
    groups: Mapping[str, list[dict[str, np.ndarray]]], pairs: Sequence[tuple[str, str]]
) -> None:
    def cell(regrets: list[dict[str, np.ndarray]], pair: tuple[str, str]) -> str:
        sides = [[own[method] for own in regrets] for method in pair]
        ends = [score.geometric_mean([score.mean_regret(own)[-1] for own in side]) for side in sides]
        saving, (low, high) = score.geometric_mean(score.mean_savings(*sides)), score.interval(*sides)
        return f"{saving:.2f} [{low:.2f}, {high:.2f}]; {ends[0]:.3f} / {ends[1]:.3f}"

    print("Times fewer trials [90% interval]; each side's final regret\n")
    rows = ([f"{name} ({len(own)})", *(cell(own, pair) for pair in pairs)] for name, own in groups.items())
    print_table(["Tasks", *(" against ".join(pair) for pair in pairs)], rows)


def _earlier(options: argparse.Namespace) -> None:
    mode, groups = MODES["whole"], {}
    cases = list(dict.fromkeys(["cold", *options.cases]))
    for task in _tasks(options):
        runs = _runs(task, {case: partial(transfer.search, case) for case in cases}, options)
        regret = score.regret_of(task, mode, (run for own in runs.values() for run in own))
        groups.setdefault("really trained" if task.is_trained else "YAHPO", []).append(
            _regrets(runs, regret, mode.budget(task))
        )
    _print_savings(groups, [(case, "cold") for case in cases[1:]])


def _presets(options: argparse.Namespace) -> None:
    def search(method: str, task: Task, seed: int) -> Run:
        return Search(task, presets.MODE, seed).record(presets.METHODS[method])

    groups = {}
    for task in presets.tasks(options.models, options.datasets):
        runs = _runs(task, {method: partial(search, method) for method in presets.METHODS}, options)
        losses = np.concatenate([run.values[:, 1:] for own in runs.values() for run in own])
        typical = np.median([run.values[:RANDOM_TRIALS, 1] for run in runs["tpe"]])
        regrets = _regrets(
            runs, Regret(losses[losses[:, 0] <= typical], [typical]), presets.MODE.budget(task)
        )
        for name in (task.family, "all"):
            groups.setdefault(name, []).append(regrets)
    _print_savings(dict(sorted(groups.items())), [("preset", "tpe"), ("preset", "flaml")])


def _finalists(options: argparse.Namespace) -> None:
    tasks = [task for task in _tasks(options) if task.family == "lcbench"]
    seeds = 1000 * options.set_aside + np.arange(10 * options.seeds)
    rows = finalists.rows("Bowls", list(map(finalists.free_bowl, seeds)))
    rows += finalists.rows("Bowls at a limit", list(map(finalists.bowl, seeds)))
    rows += finalists.rows("LCBench", list(map(finalists.of_lcbench, tasks)) * options.seeds) if tasks else []
    print_table(["Tasks", "Budget", "Further true regret", "Overstated by", "Truly past the limit"], rows)


def _speed(options: argparse.Namespace) -> None:
    """Time 50 sources of 1,000 trials in 10 settings."""
    rng, names = np.random.default_rng(0), [f"x{index}" for index in range(10)]
    points = rng.random((50, 1000, len(names)))
    losses = np.square(points - rng.normal(0.3, 0.1, (50, 1, len(names)))).sum(axis=2)
    tables = [
        dict(zip(names, own.T, strict=True)) | {"loss": loss}
        for own, loss in zip(points, losses, strict=True)
    ]
    start = time.process_time()
    study = pt.Study(dict.fromkeys(names, pt.Float(0, 1)), minimize="loss", learn_from=tables, seed=0)
    seconds = []
    for _ in range(60):
        trial = study.ask()
        seconds.append(time.process_time() - start)
        study.tell(trial, sum((value - 0.3) ** 2 for value in trial.params.values()))
        start = time.process_time()
    later = 1000 * np.array(seconds[1:])
    print(f"Ready in {seconds[0]:.1f} s; then {np.median(later):.0f} ms a trial, at most {later.max():.0f}")


def _rebuild(options: argparse.Namespace) -> None:
    for model in options.models:
        rebuild(model, options.learned, options.trials, options.output)


def _tasks(options: argparse.Namespace) -> list[Task]:
    return [
        task for task in TASKS if task.is_set_aside == options.set_aside and task.family in options.families
    ]


def _regrets(runs: Runs, regret: Regret, budget: int) -> dict[str, np.ndarray]:
    return {
        method: np.array([score.regrets_by_cost(run, regret, budget) for run in own])
        for method, own in runs.items()
    }


def main(arguments: list[str]) -> None:
    commands = {
        "earlier": _earlier,
        "presets": _presets,
        "finalists": _finalists,
        "speed": _speed,
        "rebuild": _rebuild,
    }
    parser = argparse.ArgumentParser(prog="python -m benches prior", description=__doc__)
    add = parser.add_argument
    add("command", choices=commands, help="presets are always judged on their data sets set aside")
    add("--set-aside", action="store_true", help="use the tasks set aside, on which nothing may be tuned")
    add("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    add("--models", nargs="+", choices=pt.presets.NAMES, default=pt.presets.NAMES)
    add("--datasets", nargs="+", choices=SET_ASIDE, default=list(SET_ASIDE))
    add("--seeds", type=int, default=3)
    add("--label", default=pt.__version__)
    add("--cases", nargs="+", choices=transfer.CASES, default=list(transfer.CASES), help="of earlier")
    add("--output", type=Path, help="where rebuild writes; python/paretune/presets replaces what ships")
    add("--learned", nargs="+", choices=LEARNED, default=list(LEARNED), help="the data sets of rebuild")
    add("--trials", type=int, default=TRIALS, help="of each search of rebuild")
    options = parser.parse_args(arguments)
    if options.command == "rebuild" and (options.output is None or len(options.learned) < 2):
        parser.error("rebuild needs --output, and at least two data sets")
    logging.getLogger("paretune").setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"):
        commands[options.command](options)
