"""Evaluating trials in the calling process."""

from paretune.execution.evaluate import Objective, evaluate
from paretune.study.run import Run


def run_serially(run: Run, objective: Objective) -> None:
    """Evaluate one trial at a time. One that Ctrl-C cuts short is run again by the next call."""
    while (trial := run.next_trial()) is not None:
        try:
            try:
                result = evaluate(objective, trial)
            except Exception as error:
                run.raised(trial, error)
            else:
                run.returned(trial, result)
        except BaseException:
            run.ledger.abandon([trial.number])
            raise


def run_vectorized(run: Run, objective: Objective) -> None:
    """Evaluate one batch of columns at a time."""
    while (batch := run.next_batch()) is not None:
        try:
            try:
                result = objective(batch)
            except Exception as error:
                run.batch_raised(batch, error)
            else:
                run.batch_returned(batch, result)
        except BaseException:
            run.ledger.abandon(batch.numbers.tolist())
            raise
