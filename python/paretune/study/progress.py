"""The progress bar."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from time import monotonic

import numpy as np

from paretune.history import FAILED, TrialColumns
from paretune.history.budget import Budget
from paretune.history.costs import CostTracker
from paretune.results.front import FrontTracker

REFRESH_SECONDS = 0.1


def is_watched() -> bool:
    """Tell whether someone would see a bar: on a terminal or in a notebook."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules


@contextmanager
def progress_bar(history: TrialColumns, budget: Budget) -> Iterator[Callable[[], None]]:
    """Show a bar on standard error, and yield the listener that moves it."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(bar_width=24),
        progress.TextColumn("{task.fields[done]}", markup=False, style="progress.download"),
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
    total = budget.cost if budget.trials is None else budget.trials
    task = bar.add_task("", total=total, done="")
    front = FrontTracker(history)
    costs = CostTracker(history)
    due = 0.0

    def refresh() -> None:
        nonlocal due
        if (now := monotonic()) >= due:
            share, done = _progress(history, budget, costs)
            bar.update(
                task, completed=share * (total or 0), done=done, description=_results_text(history, front)
            )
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


def _progress(history: TrialColumns, budget: Budget, costs: CostTracker) -> tuple[float, str]:
    """Return the share of whichever limit is nearest, and the figures in words."""
    share = history.ended / budget.trials if budget.trials else 0.0
    done = f"{history.ended}/{'?' if budget.trials is None else budget.trials}"
    if budget.cost is not None:
        spent = costs.spent()
        share = max(share, spent / budget.cost if budget.cost else 1.0)
        done += f", {spent:,.4g}/{budget.cost:,.6g} {history.goal.cost or 's'}"
    return min(share, 1.0), done


@np.errstate(all="ignore")
def _results_text(history: TrialColumns, front: FrontTracker) -> str:
    goal = history.goal
    numbers = front.numbers()
    parts = []
    if len(numbers):
        best = goal.losses(history.metrics, numbers).min(axis=0) * goal.signs
        parts += [f"best {name} {value:.4g}" for name, value in zip(goal.objectives[:3], best, strict=False)]
        if len(goal.objectives) > 1:
            parts.append(f"front {len(numbers):,}")
    if history.paused:
        parts.append(f"{len(history.paused):,} paused")
    if failed := len(history.numbers_in(FAILED)):
        parts.append(f"{failed:,} failed")
    return ", ".join(parts)
