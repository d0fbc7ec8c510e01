"""What an executor can do besides `submit`."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from paretune.execution.messages import Lost, Preempted, Raised
from paretune.execution.remote import Connect, Task, run_task

# Up to this many bytes, sending the objective with each trial costs less than asking who has it.
SMALL_JOB = 2**16


class ExecutorBackend:
    """Any executor. Those of Dask and Ray extend this with a channel for reports and verdicts."""

    has_channel = False
    can_kill = False

    def __init__(self, executor: Executor) -> None:
        self.executor = executor

    def capacity(self) -> int:
        """Return how many trials can run at once. A cluster's answer changes as it grows."""
        from loky import cpu_count

        # `Executor` has no public word for it; the standard library's pools and loky's share this one.
        return int(getattr(self.executor, "_max_workers", None) or cpu_count())

    def request_growth(self, running: int) -> None:
        """Show an autoscaler demand for as many trials again as are `running`; 0 withdraws it."""

    def open(self) -> Connect | None:
        """Set up the channel, and return how tasks connect to it."""
        return None

    def listen(self) -> list[tuple[str, bytes]]:
        """Wait for tasks to send something, and return that with their keys. A thread calls this."""
        raise NotImplementedError

    def answer(self, key: str, may_continue: bool) -> None:
        """Answer what a task has sent."""
        raise NotImplementedError

    def share(self, pickled_job: bytes) -> tuple[Callable[[], bytes], bool]:
        """Return how a worker gets the job, and whether that is light enough to go with every task."""
        return partial(bytes, pickled_job), len(pickled_job) <= SMALL_JOB

    def submit(self, task: Task) -> Future[Any]:
        """Start a task."""
        return self.executor.submit(run_task, task)

    def release(self, key: str, future: Future[Any]) -> None:
        """Be done with a task, and end it if it is still going and that is possible."""
        future.cancel()

    def reason_for_restart(self, key: str) -> Lost | Preempted:
        """Return why the executor has begun a task for the second time."""
        return Lost("its worker died")

    def outcome_of_error(self, error: BaseException) -> Lost | Preempted | Raised | None:
        """Return what a task's error means for its trial; None if the executor itself is at fault."""
        return None

    def close(self) -> None:
        """Take down the channel. The executor is the user's, and stays."""


class ExecutorWithBackend(Executor):
    """An executor that brings its own backend."""

    def backend(self) -> ExecutorBackend:
        """Return a backend for one call of `optimize`."""
        raise NotImplementedError
