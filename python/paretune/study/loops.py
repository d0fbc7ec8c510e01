"""Evaluating trials in the calling process. `Run.drive` releases whatever an interruption cuts short."""

from paretune.execution.evaluate import Objective, evaluate
from paretune.study.run import Run


def run_serially(run: Run, objective: Objective) -> None:
    """Evaluate one trial at a time."""
    while (trial := run.next_trial()) is not None:
        try:
            result = evaluate(objective, trial)
        except Exception as error:
            run.raised(trial, error)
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
