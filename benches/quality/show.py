"""The benchmark's tables and its plot."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benches.quality.score import Result, geometric_mean, saving
from benches.quality.task import HELD_OUT, Task
from benches.timing import duration, print_table

#: By method, then by the task's name.
Results = Mapping[str, Mapping[str, Result]]
Pairs = Sequence[tuple[Result, Result]]

PLOT_COLUMNS = 6


def groups(tasks: Sequence[Task], by_task: bool) -> dict[str, list[Task]]:
    """Return the rows of a table: each task if wanted, each family, and the totals without held-out tasks."""
    rows = {task.name: [task] for task in tasks if by_task}
    for task in tasks:
        rows.setdefault(f"{task.family}, {task.objectives} obj.", []).append(task)
    for task in tasks:
        if task.family != HELD_OUT:
            rows.setdefault(
                "**one objective**" if task.objectives == 1 else "**several objectives**", []
            ).append(task)
    return rows


def print_regrets(rows: Mapping[str, Sequence[Task]], results: Results) -> None:
    def cell(tasks: Sequence[Task], by_task: Mapping[str, Result]) -> str:
        if any(task.name not in by_task for task in tasks):
            return ""
        found = [by_task[task.name] for task in tasks]
        regret = geometric_mean([result.curve[-1] for result in found])
        seconds = sum(result.mean_seconds for result in found) / len(found)
        return f"{regret:.3g}, {duration(seconds)} ({min(len(result.regrets) for result in found)})"

    print("Final regret, CPU time of a run (seeds)\n")
    body = ([name, *(cell(tasks, found) for found in results.values())] for name, tasks in rows.items())
    print_table(["Tasks", *results], body)


def print_savings(
    rows: Mapping[str, Sequence[Task]], results: Results, ours: str, peers: Sequence[str]
) -> None:
    def savings(pairs: Pairs) -> str:
        seeds = min(len(a.regrets.keys() & b.regrets.keys()) for a, b in pairs)
        return f"{geometric_mean([saving(*pair) for pair in pairs]):.2f} ({seeds})"

    def speed(pairs: Pairs) -> str:
        return f"{sum(b.mean_seconds for _, b in pairs) / sum(a.mean_seconds for a, _ in pairs):.3g}"

    def row(name: str, tasks: Sequence[Task], measure: Callable[[Pairs], str]) -> list[str]:
        cells = [name]
        for peer in peers:
            shared = [
                task.name for task in tasks if task.name in results[ours] and task.name in results[peer]
            ]
            pairs = [(results[ours][task], results[peer][task]) for task in shared]
            partly = f", {len(pairs)} of {len(tasks)} tasks" if len(pairs) < len(tasks) else ""
            cells.append(measure(pairs) + partly if pairs else "")
        return cells

    print(f"{ours}: times fewer evaluations than each peer (common seeds)\n")
    body = [row(name, tasks, savings) for name, tasks in rows.items()]
    body += [
        row(f"times less CPU, {name}", tasks, speed) for name, tasks in rows.items() if name.startswith("**")
    ]
    print_table(["Tasks", *peers], body)


def plot(tasks: Sequence[Task], results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    columns = min(PLOT_COLUMNS, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    figure = Figure(figsize=(max(3 * columns, 7), 2.4 * rows + 0.8), layout="constrained")
    lines = {}
    for position, task in enumerate(tasks, start=1):
        axes = figure.add_subplot(rows, columns, position, title=task.name, yscale="log")
        for index, (method, by_task) in enumerate(results.items()):
            if task.name in by_task:
                (lines[method],) = axes.plot(range(1, task.budget + 1), by_task[task.name].curve, f"C{index}")
    figure.supxlabel("evaluations")
    figure.supylabel("normalised regret + 1e-4")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 4))
    figure.savefig(path)
