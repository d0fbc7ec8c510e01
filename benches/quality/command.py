"""Compare our samplers with the peers: regret against evaluations, and the evaluations saved.

A curve is the geometric mean over seeds of normalised regret + 1e-4. "k times fewer evaluations" is
the peer's count over ours, to the best regret that both curves reach, as a geometric mean over tasks.
The peers' runs are slow to make, so they come from a cache, which --fill completes.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benches.quality import adapter, analytic, ours, real, show, tabular
from benches.quality.cache import FOLDER, load_run, run_path, save_run
from benches.quality.peers import PEERS, fill_cache, peers_of
from benches.quality.score import Result, regrets_of
from benches.quality.task import HELD_OUT, Run, Task, record
from paretune.benchmarks import Regret

TASKS = [*tabular.TASKS, *analytic.TASKS, *real.TASKS]
FAMILIES = list(dict.fromkeys(task.family for task in TASKS))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benches quality", description=__doc__)
    add, tuning = parser.add_argument, [family for family in FAMILIES if family != HELD_OUT]
    add(
        "--samplers",
        nargs="*",
        default=["Auto"],
        help='names in pt.samplers, or calls: "NSGA2(population=10)"; optuna:Auto goes through Optuna',
    )
    add(
        "--families",
        nargs="+",
        choices=FAMILIES,
        default=tuning,
        help=f"default: all but the held-out {HELD_OUT}",
    )
    add(
        "--tasks",
        nargs="+",
        choices=[task.name for task in TASKS],
        metavar="TASK",
        help="instead of --families",
    )
    add("--objectives", choices=["one", "several"], help="only the tasks with so many")
    add("--seeds", type=int, default=10)
    add("--workers", type=int, help="also run so many simulated asynchronous workers, and compare with one")
    add("--peers", nargs="*", default=list(PEERS), help=f"of {', '.join(PEERS)}, and labels given to --save")
    add("--save", metavar="LABEL", help="keep the runs of one sampler, to compare with later under --peers")
    add("--fill", action="store_true", help=f"first make the peers' runs that {FOLDER} lacks")
    add("--by-task", action="store_true", help="show a row for each task too")
    add("--plot", type=Path, metavar="FILE", help="draw every curve, as .png, .svg or .pdf")
    return parser


def _chosen(options: argparse.Namespace) -> list[Task]:
    return [
        task
        for task in TASKS
        if (task.name in options.tasks if options.tasks else task.family in options.families)
        and options.objectives in (None, "one" if task.objectives == 1 else "several")
    ]


def _our_searches(options: argparse.Namespace) -> Iterator[tuple[str, Callable[..., None]]]:
    for sampler in options.samplers:
        yield sampler, partial(adapter.search if sampler.startswith(adapter.PREFIX) else ours.search, sampler)
        if options.workers:
            for workers in (1, options.workers):
                yield f"{sampler} x{workers}", partial(ours.search_at_once, workers, sampler)


def _runs(task: Task, options: argparse.Namespace) -> Iterator[tuple[str, dict[int, Run]]]:
    seeds = range(options.seeds)
    for method, search in _our_searches(options):
        yield method, {seed: record(partial(search, task.problem), task, seed) for seed in seeds}
    for peer in options.peers:
        paths = {seed: run_path(task, peer, seed) for seed in seeds}
        yield peer, {seed: load_run(path) for seed, path in paths.items() if path.exists()}


def _measure(tasks: Sequence[Task], options: argparse.Namespace) -> show.Results:
    results: dict[str, dict[str, Result]] = {}
    for task in tasks:
        regret = Regret(task.problem.front, task.problem.typical)
        for method, runs in _runs(task, options):
            by_task = results.setdefault(method, {})
            if runs:
                regrets = {seed: regrets_of(run, regret, task.budget) for seed, run in runs.items()}
                by_task[task.name] = Result(regrets, {seed: run.seconds for seed, run in runs.items()})
            if options.save and method in options.samplers:
                for seed, run in runs.items():
                    save_run(run_path(task, options.save, seed), run)
    return results


def main(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not (tasks := _chosen(options)):
        parser.error("no task meets these options")
    if options.save and (len(options.samplers) != 1 or options.save in PEERS):
        parser.error("--save needs exactly one sampler, and a label that is not a peer's name")
    if options.fill:
        fill_cache(tasks, options.peers, options.seeds)
    results = _measure(tasks, options)
    rows = show.groups(tasks, options.by_task)
    show.print_regrets(rows, {method: found for method, found in results.items() if found})
    for sampler in options.samplers:
        rivals = [*options.peers, *(other for other in options.samplers if other != sampler)]
        show.print_savings(rows, results, sampler, [rival for rival in rivals if results[rival]])
        if options.workers:
            print(f"Next, each figure is the evaluations of {options.workers} workers over those of one.\n")
            show.print_savings(rows, results, f"{sampler} x1", [f"{sampler} x{options.workers}"])
    if options.plot:
        show.plot(tasks, results, options.plot)
    wanted = [(task, peer) for task in tasks for peer in peers_of(task) if peer in options.peers]
    if lacking := sum(not run_path(*job, seed).exists() for job in wanted for seed in range(options.seeds)):
        print(f"The cache lacks {lacking} of the peers' runs; --fill makes them.", file=sys.stderr)
