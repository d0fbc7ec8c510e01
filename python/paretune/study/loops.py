"""The loops that evaluate trials. `Run.drive` releases whatever an interruption cuts short."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from paretune.execution.evaluate import Objective, evaluate
from paretune.study.run import Run

if TYPE_CHECKING:
    from paretune.execution.pool import Pool


def evaluation_loop(run: Run, objective: Objective, pool: "Pool | None") -> Callable[[], None]:
    """Return the function that evaluates a run's trials: in the pool, or without one in this process."""
    if pool is None:
        return partial(run_vectorized if run.budget.vectorized else run_serially, run, objective)
    from paretune.study.parallel import run_in_parallel

    return partial(run_in_parallel, run, pool)


def run_serially(run: Run, objective: Objective) -> None:
    """Evaluate one trial at a time."""
    sigterm = run.manager.sigterm
    while (trial := run.next_trial()) is not None:
        try:
            result = evaluate(objective, trial)
        except Exception as error:
            sigterm.was_intercepted()
            run.raised(trial, error)
        else:
            if monotonic() >= sigterm.next_check and sigterm.was_intercepted():
                run.manager.release(trial.number)
            else:
                run.returned(trial, result)


def run_vectorized(run: Run, objective: Objective) -> None:
    """Evaluate one batch of columns at a time."""
    while (batch := run.next_batch()) is not None:
        try:
            result = objective(batch)
        except Exception as error:
            run.batch_raised(batch, error)
        else:
            run.batch_returned(batch, result)
