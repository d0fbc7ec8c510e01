"""The progress bar."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from time import monotonic
from typing import Any

from paretune.history import FAILED, Goal, History
from paretune.results.front import FrontTracker

REFRESH_SECONDS = 0.1


def is_watched() -> bool:
    """Tell whether someone would see a bar: on a terminal or in a notebook."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules


@contextmanager
def progress_bar(history: History, goal: Goal, total: int | None) -> Iterator[Callable[[Any], None]]:
    """Show a bar on standard error, and yield the listener that moves it."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True),
        # Redirecting standard output would send the objective's own printing to standard error.
        redirect_stdout=sys.stdout.isatty(),
        # By default only the last half minute counts, which gives no forecast for longer trials.
        speed_estimate_period=math.inf,
    )
    task, front, due = bar.add_task("", total=total), FrontTracker(history, goal), 0.0

    def refresh(_: Any = None) -> None:
        nonlocal due
        if (now := monotonic()) >= due:
            bar.update(task, completed=history.finished, description=_standing(history, goal, front))
            if output is not None:
                output.update(bar)
            # A huge front takes long to update, so the bar keeps to a small share of the time.
            due = now + max(REFRESH_SECONDS, 50 * (monotonic() - now))

    # rich's live display needs ipywidgets in a notebook. A cell's plain output can be updated without.
    output = (
        import_module("IPython.display").display(bar, display_id=True) if bar.console.is_jupyter else None
    )
    with bar if output is None else nullcontext():
        refresh()
        try:
            yield refresh
        finally:
            due = 0.0
            refresh()


def _standing(history: History, goal: Goal, front: FrontTracker) -> str:
    numbers, parts = front.numbers(), []
    if len(numbers):
        best = goal.losses(history.metrics, numbers).min(axis=0) * goal.signs
        parts += [f"best {name} {value:.4g}" for name, value in zip(goal.objectives[:3], best, strict=False)]
        parts += [f"front {len(numbers):,}"] * (len(goal.objectives) > 1)
    if failed := len(history.numbers_in(FAILED)):
        parts.append(f"{failed:,} failed")
    return ", ".join(parts)
