"""Dask as an executor, with reports and verdicts in queues on its scheduler."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any
from uuid import uuid4

from paretune.execution.backend import ExecutorBackend
from paretune.execution.messages import Lost, Preempted, Raised
from paretune.execution.remote import Connect, Task, run_task
from paretune.execution.sigterm import guard
from paretune.extras import needs_extra

with needs_extra("dask", "running on Dask"):
    import dask.config
    from dask.utils import parse_timedelta
    from distributed import Client, KilledWorker, Queue, Status, get_client, get_worker
    from distributed.cfexecutor import ClientExecutor

# How often a task that waits for a verdict checks that it is still wanted.
POLL_SECONDS = 1.0
CLOSE_SECONDS = 5.0
# No worker has this resource, so a task that needs it counts as demand, and never runs.
PLACEHOLDER = "paretune-placeholder"
MAX_PLACEHOLDERS = 1000


class DaskBackend(ExecutorBackend):
    """Tasks share one queue to the study, and each has its own queue back.

    No `get` has a timeout, since the scheduler logs a traceback for each one that expires.
    """

    has_channel = True

    def __init__(self, executor: Any) -> None:
        super().__init__(executor)
        # A user may pass an executor, with its options. It has no public way to its client.
        self._client = executor._client  # noqa: SLF001
        self._verdicts: dict[str, Any] = {}
        self._listening = Lock()
        self._inbox: Any = None
        self._placeholders: list[Any] = []
        self._start_times: dict[str, float] = {}
        self._last_duration = math.inf

    @classmethod
    def of(cls, executor: Any) -> "DaskBackend | None":
        """Return the backend of a Dask client or its executor, and None for anything else."""
        if isinstance(executor, Client):
            return cls(executor.get_executor(pure=False))
        return cls(executor) if isinstance(executor, ClientExecutor) else None

    def capacity(self) -> int:
        return sum(self._client.nthreads().values())

    def request_growth(self, running: int) -> None:
        count = running
        if running:
            # Dask wants a thread for each `target` seconds of work, and takes a placeholder for `each`.
            target = parse_timedelta(dask.config.get("distributed.adaptive.target-duration"))
            each = parse_timedelta(dask.config.get("distributed.scheduler.unknown-task-duration"))
            shortfall = running * max(0, 2 * target - self._last_duration)
            count = max(running, min(math.floor(shortfall / each), MAX_PLACEHOLDERS))
        # Dask forgets a task with its last future.
        del self._placeholders[count:]
        if (missing := count - len(self._placeholders)) > 0:
            self._placeholders += self._client.map(
                abs, range(missing), key=PLACEHOLDER, pure=False, resources={PLACEHOLDER: 1}
            )

    def open(self) -> Connect:
        self._inbox = Queue(f"paretune-{uuid4().hex}", self._client)
        return partial(_connect, self._inbox.name)

    def listen(self) -> list[tuple[str, bytes]]:
        with self._listening:
            sent = None if self._inbox is None else self._inbox.get()
        return [sent] if sent else []

    def answer(self, key: str, may_continue: bool) -> None:
        self._verdicts[key].put(may_continue)

    def submit(self, task: Task) -> Future[Any]:
        self._verdicts[task.key] = Queue(task.key, self._client)
        self._start_times[task.key] = monotonic()
        return self.executor.submit(run_task, task, key=task.key)  # type: ignore[call-arg]

    def release(self, key: str, future: Future[Any]) -> None:
        self._last_duration = monotonic() - self._start_times.pop(key)
        # Dask cannot kill a running task, but one that is cancelled ends at its next report.
        with suppress(OSError, RuntimeError):
            future.cancel()
            self._verdicts.pop(key).close()

    def reason_for_restart(self, key: str) -> Lost | Preempted:
        # The scheduler holds a worker's death against its tasks, but not its retirement.
        has_died = self._client.run_on_scheduler(
            lambda dask_scheduler: key not in dask_scheduler.tasks or dask_scheduler.tasks[key].suspicious
        )
        return super().reason_for_restart(key) if has_died else Preempted()

    def outcome_of_error(self, error: BaseException) -> Raised | None:
        if isinstance(error, KilledWorker):
            return Raised.because("the trial crashed: its worker died as often as Dask allows")
        return None

    def close(self) -> None:
        inbox = self._inbox
        self._inbox = None
        with suppress(OSError, RuntimeError):
            # This wakes the listener, which must be done with the queue before the scheduler drops it.
            inbox.put(False, callback_timeout=CLOSE_SECONDS)
            if self._listening.acquire(timeout=CLOSE_SECONDS):
                self._listening.release()
            inbox.close()


@contextmanager
def _connect(inbox_name: str, key: str) -> Iterator[Callable[[bytes], bool | None]]:
    client, worker = get_client(), get_worker()
    worker.loop.add_callback(guard.install, runs_trials=False)
    state = worker.state.tasks[worker.get_current_task()]

    received: SimpleQueue[bool | Exception] = SimpleQueue()

    def receive() -> None:
        try:
            received.put(bool(verdicts.get()))
        except Exception as error:
            received.put(error)

    def is_closing() -> bool:
        return worker.status in (Status.closing, Status.closed)

    def send(data: bytes) -> bool | None:
        try:
            verdict = not is_closing() and exchange(data)
        except Exception:
            if not is_closing():
                raise
        return None if is_closing() or worker.status == Status.closing_gracefully else verdict

    def exchange(data: bytes) -> bool:
        if state.state == "cancelled":
            return False
        inbox.put((key, data))
        receiver = Thread(target=receive, name="paretune-channel", daemon=True)
        receiver.start()
        # The scheduler cancels the task when the study gives it up, or dies.
        while state.state != "cancelled" and not is_closing():
            with suppress(Empty):
                if isinstance(verdict := received.get(timeout=POLL_SECONDS), Exception):
                    raise verdict
                return verdict
        verdicts.put(False)
        receiver.join(CLOSE_SECONDS)
        return False

    with closing(Queue(inbox_name, client)) as inbox, closing(Queue(key, client)) as verdicts:
        yield send
