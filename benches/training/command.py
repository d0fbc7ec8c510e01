"""Compare our studies with the peers: regret against training cost, and the training saved.

Only runs that were trained to the end count as found. A saving is the peer's cost over ours, to the best mean
regret that both reach within a quarter, a half and all of the budget, as a geometric mean over those and the
tasks. The peers' runs come from a cache, which --fill completes; it may be run from another environment.
"""

import argparse
import logging
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benches.quality.cache import FOLDER, load_run, save_run
from benches.quality.score import geometric_mean
from benches.quality.task import Run
from benches.timing import print_table
from benches.training import ours, score, yahpo
from benches.training.peers import PEERS
from benches.training.search import Search
from benches.training.task import MODES, Task
from benches.training.tasks import FAMILIES, TASKS

DEFAULT = "default"
BEST_PEER = "best peer of each task"
MAX_CACHED_SEEDS = 100

#: By method and then by the task's name, a row of regrets per seed.
Results = dict[str, dict[str, np.ndarray]]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benches training", description=__doc__)
    add = parser.add_argument
    add("--mode", choices=MODES, default="whole", help="whole runs; by epochs; by epochs, loss against size")
    add(
        "--studies",
        nargs="*",
        default=[DEFAULT],
        help='arguments of Study: "sampler=samplers.GP(), stopper=stoppers.Halving(max_steps=steps)"',
    )
    add("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    add("--tasks", nargs="+", choices=[task.name for task in TASKS], metavar="TASK")
    add("--set-aside", action="store_true", help="use the tasks set aside, on which nothing may be tuned")
    add("--seeds", type=int, default=3)
    add("--workers", type=int, default=1, help="simulated")
    add("--peers", nargs="*", default=list(PEERS), help=f"of {', '.join(PEERS)}, and labels given to --save")
    add("--save", metavar="LABEL", help="keep the runs of one study, to compare with later under --peers")
    add("--fill", action="store_true", help="first make the peers' runs that the cache lacks")
    add("--by-task", action="store_true", help="show a row for each task too")
    return parser


def _chosen(options: argparse.Namespace) -> list[Task]:
    tasks = [
        task
        for task in TASKS
        if task.is_set_aside == options.set_aside
        and task.family in options.families
        and task.name in (options.tasks or [task.name])
        and MODES[options.mode].fits(task)
    ]
    if yahpo.FOLDER.exists():
        return tasks
    print(f"Skipped the recorded tasks: {yahpo.FOLDER} is missing.\n")
    return [task for task in tasks if task.is_trained]


def run_path(task: Task, mode: str, workers: int, method: str, seed: int) -> Path:
    return FOLDER / "training" / f"{mode}-workers{workers}" / method / f"{task.name}_seed{seed}.json"


def _fill(tasks: Sequence[Task], options: argparse.Namespace) -> None:
    """Go seed by seed, so that any part is usable."""
    peers = [peer for peer in options.peers if peer in PEERS and options.mode in PEERS[peer].modes]
    for seed, peer, task in ((s, p, t) for s in range(options.seeds) for p in peers for t in tasks):
        if not (path := run_path(task, options.mode, options.workers, peer, seed)).exists():
            run = Search(task, MODES[options.mode], seed, options.workers).record(PEERS[peer].run)
            save_run(path, run)
            print(f"{peer} on {task.name}, seed {seed}: {run.seconds:.1f} s", file=sys.stderr, flush=True)


def _runs(task: Task, options: argparse.Namespace) -> dict[str, list[Run]]:
    mode, path_of = MODES[options.mode], partial(run_path, task, options.mode, options.workers)
    runs = {}
    for study in options.studies:
        method = partial(ours.run, "" if study == DEFAULT else study)
        runs[study] = [
            Search(task, mode, seed, options.workers).record(method) for seed in range(options.seeds)
        ]
        for seed, run in enumerate(runs[study] if options.save else []):
            save_run(path_of(options.save, seed), run)
    for peer in options.peers:
        paths = (path_of(peer, seed) for seed in range(MAX_CACHED_SEEDS))
        runs[peer] = [load_run(path) for path in paths if path.exists()]
    return {method: found for method, found in runs.items() if found}


def _measure(tasks: Sequence[Task], options: argparse.Namespace) -> Results:
    mode, results = MODES[options.mode], {}
    for task in tasks:
        runs = _runs(task, options)
        regret = score.regret_of(
            task, mode, (run for found in runs.values() for run in found if len(run.values))
        )
        for method, found in runs.items():
            rows = [score.regrets_by_cost(run, regret, mode.budget(task)) for run in found]
            results.setdefault(method, {})[task.name] = np.array(rows)
    return results


def _groups(tasks: Sequence[Task], by_task: bool) -> dict[str, list[str]]:
    groups = {task.name: [task.name] for task in tasks if by_task}
    for task in tasks:
        groups.setdefault(task.family, []).append(task.name)
    for task in tasks:
        groups.setdefault("**really trained**" if task.is_trained else "**recorded**", []).append(task.name)
    return groups


def _print_regrets(groups: dict[str, list[str]], results: Results) -> None:
    def cell(names: list[str], by_task: dict[str, np.ndarray]) -> str:
        if not by_task.keys() >= set(names):
            return ""
        curve = geometric_mean([score.mean_regret(by_task[name]) for name in names])
        regrets = " ".join(f"{curve[round(share * score.POINTS) - 1]:.3f}" for share in score.SHARES)
        return f"{regrets} ({min(len(by_task[name]) for name in names)})"

    print("Regret at a quarter, a half and all of the budget (seeds)\n")
    rows = ([group, *(cell(names, found) for found in results.values())] for group, names in groups.items())
    print_table(["Tasks", *results], rows)


def _print_savings(groups: dict[str, list[str]], results: Results, study: str) -> None:
    own = results[study]
    rivals = {method: found for method, found in results.items() if method != study}
    for name in own:
        if peers := [results[peer][name] for peer in PEERS if name in results.get(peer, ())]:
            best = min(peers, key=lambda peer: geometric_mean(score.savings(own[name], peer)))
            rivals.setdefault(BEST_PEER, {})[name] = best

    def cell(group: str, rival: dict[str, np.ndarray]) -> str:
        if not (names := [name for name in groups[group] if name in rival and name in own]):
            return ""
        sides = [own[name] for name in names], [rival[name] for name in names]
        by_share = score.mean_savings(*sides)
        text = f"{geometric_mean(by_share):.2f}"
        if group.startswith("**"):
            text += " [{:.2f}, {:.2f}]".format(*score.interval(*sides))
            text += " ({:.1f} {:.1f} {:.1f})".format(*by_share)
        return text + (f", {len(names)} tasks" if len(names) < len(groups[group]) else "")

    print(f"{study}: times less training [90% interval] (at a quarter, a half and all of the budget)\n")
    print_table(
        ["Tasks", *rivals], ([group, *map(partial(cell, group), rivals.values())] for group in groups)
    )


def main(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not (tasks := _chosen(options)):
        parser.error("no task meets these options")
    if options.save and (len(options.studies) != 1 or options.save in PEERS):
        parser.error("--save needs exactly one study, and a label that is not a peer's name")
    # Diverged runs are part of the tasks.
    logging.getLogger("paretune").setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore"):
        if options.fill:
            _fill(tasks, options)
        results = _measure(tasks, options)
    groups = _groups(tasks, options.by_task)
    _print_regrets(groups, results)
    # Without a study, the first of --peers takes its place, so that saved runs can be compared.
    for study in options.studies or [peer for peer in options.peers[:1] if peer in results]:
        _print_savings(groups, results, study)
