"""Running trials as the tasks of an executor."""

import math
import pickle
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from threading import Event, Thread
from time import monotonic
from typing import Any
from uuid import uuid4

from paretune.errors import WorkerError
from paretune.execution.backend import ExecutorBackend, ExecutorWithBackend
from paretune.execution.job import Job
from paretune.execution.messages import Lost, Preempted, Raised, TrialMessage
from paretune.execution.pool import StudyContext
from paretune.execution.remote import BEGAN, PREEMPTED, Connect, Task, own_jobs

RESIZE_SECONDS = 2.0
# How long the threads that receive reports and results get to catch up, before a trial counts as overdue.
CATCH_UP_SECONDS = 0.25


def backend_of(executor: Any) -> ExecutorBackend:
    """Return the backend for the `executor` argument."""
    if isinstance(executor, ExecutorWithBackend):
        return executor.backend()
    if "distributed" in sys.modules:
        from paretune.execution.dask import DaskBackend

        if (backend := DaskBackend.of(executor)) is not None:
            return backend
    if not isinstance(executor, Executor):
        raise TypeError(f"executor must be a concurrent.futures.Executor or a Dask Client, not {executor!r}")
    return ExecutorBackend(executor)


@dataclass
class _Attempt:
    number: int
    packed: bytes
    future: Future[Any]
    has_begun: bool = False
    #: The trial's own time at its last report, and when its time is up unless it waits for the study.
    seconds: float = 0.0
    deadline: float = math.inf
    is_late: bool = False


class ExecutorPool:
    """Keeps `size` tasks submitted, so that each trial is proposed with the latest results in view."""

    relays_sigterm = False

    def __init__(
        self, job: Job, backend: ExecutorBackend, size: int | None, trial_timeout: float | None
    ) -> None:
        self._name = name = type(backend.executor).__name__
        if job.stopper and not backend.has_channel:
            raise ValueError(
                f"the stopper {job.stopper} cannot reach trials that run in a {name}; use local workers, "
                "Dask or Ray, or drop the stopper"
            )
        if trial_timeout is not None and not backend.can_kill:
            raise ValueError(
                f"trial_timeout cannot be kept by a {name}, which cannot kill a running task; "
                "use workers= or Ray, or drop trial_timeout"
            )
        self._job = job
        self._backend = backend
        self._trial_timeout = trial_timeout or math.inf
        self.size = size or max(1, backend.capacity())
        self._next_resize = math.inf if size else monotonic() + RESIZE_SECONDS
        self._token = uuid4().hex
        self._serials = count()
        self._attempts: dict[str, _Attempt] = {}
        self._keys: dict[int, str] = {}
        # Other threads add a task's key here, with what it sent, or with None once it is done.
        self._inbox: deque[tuple[str, bytes | None]] = deque()
        self._has_input = Event()
        self._connect: Connect | None = None
        self._fetch_job: Callable[[], bytes] | None = None
        self._is_job_light = False
        self._is_preempted = False
        self._is_closed = Event()
        self._channel_error: Exception | None = None

    def open(self, most: int, study: StudyContext) -> None:
        own_jobs[self._token] = self._job
        if self._backend.has_channel:
            self._share_job()
            self._connect, self._is_closed = self._backend.open(), Event()
            Thread(target=self._listen, args=(self._is_closed,), name="paretune-channel", daemon=True).start()

    def has_room(self) -> bool:
        return len(self._attempts) < self.size

    def submit(self, number: int, packed: bytes) -> None:
        self._start(number, packed, self._is_job_light)

    def wait(self, seconds: float) -> None:
        if monotonic() >= self._next_resize:
            self._resize()
            if self.has_room():
                return
        if self._trial_timeout < math.inf and self._attempts:
            seconds = min(seconds, min(attempt.deadline for attempt in self._attempts.values()) - monotonic())
        self._has_input.wait(max(0, seconds))

    def collect(self, events: list[TrialMessage]) -> None:
        self._has_input.clear()
        if self._channel_error is not None:
            raise self._failure(self._channel_error) from self._channel_error
        for _ in range(len(self._inbox)):
            key, sent = self._inbox.popleft()
            if key not in self._attempts:
                continue
            if sent is None:
                self._finish(key, events)
            elif sent == BEGAN:
                self._begin(key, events)
            elif sent == PREEMPTED:
                self._backend.answer(key, False)
                events.append((self._drop(key).number, Preempted()))
            else:
                self._receive_report(key, sent, events)
        if self._trial_timeout < math.inf:
            self._enforce_deadlines(events)

    def answer(self, number: int, may_continue: bool) -> None:
        if self._connect is not None and number in self._keys:
            self._resume(self._keys[number], may_continue)

    def preempt(self, events: list[TrialMessage]) -> None:
        # Threads see this. Tasks with a channel hear it in their next verdict, and the others cannot.
        self._is_preempted = True
        is_threaded = isinstance(self._backend.executor, ThreadPoolExecutor)
        if self._connect is None:
            own_jobs.pop(self._token, None)
        for key, attempt in list(self._attempts.items()):
            is_listening = attempt.has_begun or (is_threaded and attempt.future.running())
            if not (is_listening or attempt.future.done()):
                events.append((self._drop(key).number, Preempted()))

    def abort(self, events: list[TrialMessage]) -> None:
        for attempt in self._attempts.values():
            future = attempt.future
            if future.done() and not future.cancelled() and future.exception() is None:
                messages = future.result()
                if isinstance(messages, list):
                    events.extend((attempt.number, message) for message in messages)

    def close(self) -> None:
        self._is_closed.set()
        own_jobs.pop(self._token, None)
        for key in list(self._attempts):
            self._drop(key)
        if self._connect is not None:
            self._connect = None
            self._backend.request_growth(0)
            self._backend.close()

    def _resize(self) -> None:
        """Follow the cluster's size, and ask for more while the study fills it."""
        self._backend.request_growth(0 if self.has_room() else self.size)
        self.size = max(1, self._backend.capacity())
        self._next_resize = monotonic() + RESIZE_SECONDS

    def _start(self, number: int, packed: bytes, with_job: bool) -> None:
        key = f"paretune-{self._token}-{next(self._serials)}"
        task = Task(key, self._token, packed, self._fetch_job if with_job else None, self._connect)
        try:
            future = self._backend.submit(task)
        except Exception as error:
            raise self._failure(error) from error
        self._attempts[key] = _Attempt(number, packed, future)
        self._keys[number] = key
        future.add_done_callback(lambda _: self._post(key, None))

    def _begin(self, key: str, events: list[TrialMessage]) -> None:
        attempt = self._attempts[key]
        if attempt.has_begun:
            # Dask has moved the task off a worker that is gone. The study has to say where it goes on from.
            loss = self._backend.reason_for_restart(key)
            self._backend.answer(key, False)
            events.append((self._drop(key).number, loss))
            return
        attempt.has_begun = True
        self._resume(key, True)

    def _resume(self, key: str, may_continue: bool) -> None:
        self._backend.answer(key, may_continue)
        attempt = self._attempts[key]
        attempt.deadline = monotonic() + self._trial_timeout - attempt.seconds
        attempt.is_late = False

    def _receive_report(self, key: str, sent: bytes, events: list[TrialMessage]) -> None:
        attempt = self._attempts[key]
        report, attempt.seconds = pickle.loads(sent)
        attempt.deadline = math.inf
        events.append((attempt.number, report))
        if attempt.seconds >= self._trial_timeout:
            self._time_out(key, events)

    def _enforce_deadlines(self, events: list[TrialMessage]) -> None:
        for key, attempt in list(self._attempts.items()):
            if monotonic() >= attempt.deadline and not attempt.future.done():
                if attempt.is_late:
                    self._time_out(key, events)
                attempt.is_late = True
                attempt.deadline = monotonic() + CATCH_UP_SECONDS

    def _time_out(self, key: str, events: list[TrialMessage]) -> None:
        events.append((self._drop(key).number, Raised.overdue(self._trial_timeout)))

    def _finish(self, key: str, events: list[TrialMessage]) -> None:
        attempt = self._drop(key)
        try:
            messages = attempt.future.result()
        except (Exception, CancelledError) as error:
            if (crash := self._backend.outcome_of_error(error)) is None:
                raise self._failure(error) from error
            messages = [crash]
        if isinstance(messages, WorkerError):
            raise messages
        if messages is None and self._is_preempted:
            events.append((attempt.number, Preempted()))
        elif messages is None:
            self._share_job()
            self._start(attempt.number, attempt.packed, with_job=True)
        else:
            events.extend((attempt.number, message) for message in messages or [Lost("its task was ended")])

    def _drop(self, key: str) -> _Attempt:
        attempt = self._attempts.pop(key)
        del self._keys[attempt.number]
        self._backend.release(key, attempt.future)
        return attempt

    def _share_job(self) -> None:
        if self._fetch_job is None:
            self._fetch_job, self._is_job_light = self._backend.share(self._job.pickled())

    def _listen(self, is_closed: Event) -> None:
        try:
            while not is_closed.is_set():
                for key, sent in self._backend.listen():
                    self._post(key, sent)
        except Exception as error:
            if not is_closed.is_set():
                self._channel_error = error
                self._has_input.set()

    def _post(self, key: str, sent: bytes | None) -> None:
        self._inbox.append((key, sent))
        self._has_input.set()

    def _failure(self, error: BaseException) -> WorkerError:
        return WorkerError(
            f"the {self._name} cannot run trials: {error!r}. Finished trials are kept, and the next call of "
            "optimize runs the others again"
        )
