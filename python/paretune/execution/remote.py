"""What runs inside an executor's task."""

import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import Lock
from typing import TypeAlias

from paretune.errors import WorkerError
from paretune.execution.job import Job
from paretune.execution.messages import Message, Preempted, StepReport
from paretune.execution.sigterm import guard
from paretune.execution.stopwatch import Stopwatch

#: Opens the channel of the task with a given key. It sends bytes to the study and returns its verdict,
#: or None once the cluster is retiring the worker.
Connect: TypeAlias = Callable[[str], AbstractContextManager[Callable[[bytes], bool | None]]]
#: What a task sends when it begins, which may be long after it was submitted.
BEGAN = b""
#: What it sends last if its worker got SIGTERM, and so may not live to return anything.
PREEMPTED = b"preempted"
# A worker may serve several studies in turn, but must not hoard their objectives.
KEPT_JOBS = 2

#: The jobs of this process's own searches, by token. Threads find theirs here, so nothing is pickled.
own_jobs: dict[str, Job] = {}
_received_jobs: dict[str, Job] = {}
_loading = Lock()


@dataclass
class Task:
    """One attempt at a trial."""

    key: str
    #: Stands for the job, which is sent only to a worker that lacks it.
    token: str
    packed: bytes
    fetch_job: Callable[[], bytes] | None
    connect: Connect | None


def run_task(task: Task) -> list[Message] | WorkerError | None:
    """Return the reports that no channel has carried, then the outcome; None if the job must be sent."""
    own_job = own_jobs.get(task.token)
    try:
        job = own_job or _received_job(task)
    except WorkerError as error:
        return error
    if job is None:
        return None
    if task.connect is not None:
        with task.connect(task.key) as send, guard:
            return _attempt_connected(job, task.packed, send)
    messages: list[Message] = []
    may_continue = True

    def channel(report: StepReport) -> bool:
        nonlocal may_continue
        messages.append(report)
        # A thread cannot be killed, but it can see that its search has ended.
        may_continue = own_job is None or task.token in own_jobs
        return may_continue

    outcome = job.attempt(task.packed, channel)
    return [*messages, outcome if may_continue else Preempted()]


def _attempt_connected(job: Job, packed: bytes, send: Callable[[bytes], bool | None]) -> list[Message]:
    verdict = send(BEGAN)

    def channel(report: StepReport) -> bool:
        nonlocal verdict
        with stopwatch as seconds:
            verdict = send(pickle.dumps((report, seconds)))
        return bool(verdict)

    messages: list[Message] = []
    if verdict:
        stopwatch = Stopwatch()
        messages.append(job.attempt(packed, channel))
    if guard.was_signalled():
        send(PREEMPTED)
    return [Preempted()] if verdict is None else messages


def _received_job(task: Task) -> Job | None:
    with _loading:
        if task.token not in _received_jobs and task.fetch_job is not None:
            if len(_received_jobs) == KEPT_JOBS:
                del _received_jobs[next(iter(_received_jobs))]
            _received_jobs[task.token] = Job.unpickled(task.fetch_job())
        return _received_jobs.get(task.token)
