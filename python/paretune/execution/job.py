"""The objective on its way to a worker, and one attempt at a trial there."""

import pickle
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, TypeAlias

from paretune.errors import WorkerError
from paretune.execution.evaluate import Objective, describe_error, evaluate
from paretune.execution.messages import Preempted, Raised, Returned, StepReport
from paretune.execution.pickling import by_value
from paretune.execution.sigterm import guard
from paretune.execution.work import DetachedBatch, WorkerTrial, unpack
from paretune.history import Goal
from paretune.history.metrics import missing_step_error, read_columns, read_metrics, read_step

#: Carries a report to the study, and brings back whether the trial should go on.
Channel: TypeAlias = Callable[[StepReport], bool]


@dataclass(frozen=True)
class Job:
    """All that a worker needs, besides a trial."""

    objective: Objective
    goal: Goal
    #: The name of the stopper, if one judges the reports, so that a trial has to wait for each verdict.
    stopper: str | None
    #: The metric that holds the step, if any.
    step: str | None

    def pickled(self) -> bytes:
        """Return the job as bytes, with any closure or notebook function in it by value."""
        try:
            return by_value(self)
        except Exception as error:
            culprit = _unpicklable_variable(self.objective)
            raise WorkerError(
                f"the objective cannot be pickled, so it cannot be sent to workers: {error}. "
                + (f"It holds this through the variable {culprit!r}. " if culprit else "")
                + "Create locks, files and connections inside the objective, and do not refer to the study "
                "there; or use threads, with executor=ThreadPoolExecutor()"
            ) from error

    @staticmethod
    def unpickled(pickled: bytes) -> "Job":
        """Undo `pickled`, which imports the modules that the objective uses."""
        try:
            job: Job = pickle.loads(pickled)
        except (Exception, SystemExit) as error:
            raise WorkerError(
                "a worker cannot load the objective; the modules that it uses must be importable there. "
                f"The cause: {describe_error(error)}"
            ) from None
        return job

    def attempt(self, packed: bytes, channel: Channel) -> Returned | Raised | Preempted:
        """Evaluate a trial or a batch. Metrics become floats here, so that no tensor travels to the study."""
        if guard.was_signalled():
            return Preempted()
        try:
            work = unpack(packed)
            if isinstance(work, DetachedBatch):
                outcome: Returned | Preempted = Returned(self._columns(work))
            else:
                outcome = self._evaluate(work, channel)
        except BaseException as error:
            if guard.was_signalled():
                # The same signal has most likely ended what the objective depends on.
                return Preempted()
            if isinstance(error, Exception | KeyboardInterrupt):
                return Raised(error, describe_error(error))
            return Raised(WorkerError(f"the objective raised {error!r}"), describe_error(error))
        return Preempted() if guard.was_intercepted() else outcome

    def _evaluate(self, trial: WorkerTrial, channel: Channel) -> Returned | Preempted:
        turn = Lock()
        is_open = True
        is_cut_short = False
        has_step = trial.start_step > 0
        guard.can_save |= trial.resumable

        def report(
            metrics: Any, step: float | None, is_late: bool = False, is_replayable: bool = False
        ) -> bool:
            nonlocal is_cut_short, has_step
            row = read_metrics(metrics, self.goal)
            if step is None and self.step is not None:
                step = row.get(self.step)
                if step is None and not has_step:
                    raise missing_step_error(self.step, row)
            message = StepReport(row, None if step is None else read_step(step), is_late, is_replayable)
            trial.metrics = row
            has_step = guard.can_save = True
            # The objective's threads share the channel, and one that outlives the trial must keep off it.
            with turn:
                may_continue = is_open and channel(message)
                is_cut_short = guard.was_signalled()
            return may_continue and not is_cut_short

        trial.channel = report
        trial.report_late = partial(report, is_late=True)
        try:
            result = evaluate(self.objective, trial)
        finally:
            with turn:
                is_open = False
        if is_cut_short:
            return Preempted()
        return Returned(None if result is None else read_metrics(result, self.goal))

    def _columns(self, batch: DetachedBatch) -> dict[str, Any]:
        # The study checks that none is missing, once it has added those that a formula gives.
        lenient = copy(self.goal)
        lenient.required = ()
        return read_columns(self.objective(batch), lenient, len(batch), {})


def _unpicklable_variable(objective: Objective) -> str | None:
    """Return the name of a variable that a function uses and that cannot be pickled."""
    from inspect import getclosurevars

    try:
        variables = getclosurevars(objective)
    except (TypeError, ValueError):
        return None
    for name, value in {**variables.globals, **variables.nonlocals}.items():
        try:
            by_value(value)
        except Exception:
            return name
    return None
