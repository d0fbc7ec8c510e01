"""Evaluating trials in the calling process. `Run.drive` releases whatever an interruption cuts short."""

from time import monotonic

from paretune.execution.evaluate import Objective, evaluate
from paretune.study.run import Run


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
