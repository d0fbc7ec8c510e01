"""Dask as an executor, with reports and verdicts in queues on its scheduler."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from paretune.execution.backend import Backend
from paretune.execution.messages import Raised
from paretune.execution.remote import Connect, Task
from paretune.extras import needs_extra

with needs_extra("dask", "running on Dask"):
    from distributed import Client, KilledWorker, Queue, get_client, get_worker
    from distributed.cfexecutor import ClientExecutor

# How long either end waits before it checks that the other is still there.
PATIENCE_SECONDS = 1.0


class DaskBackend(Backend):
    """Tasks share one queue to the study, and each has its own queue back."""

    has_line = True

    def __init__(self, executor: Any) -> None:
        super().__init__(executor)
        self._client = executor._client
        self._verdicts: dict[str, Any] = {}

    @classmethod
    def of(cls, executor: Any) -> "DaskBackend | None":
        """Return the backend of a Dask client or its executor, and None for anything else."""
        if isinstance(executor, Client):
            return cls(executor.get_executor(pure=False))
        return cls(executor) if isinstance(executor, ClientExecutor) else None

    def capacity(self) -> int:
        return sum(self._client.nthreads().values())

    def open(self) -> Connect:
        self._inbox = Queue(f"paretune-{uuid4().hex}", self._client)
        return partial(_connect, self._inbox.name)

    def listen(self) -> list[tuple[str, bytes]]:
        try:
            return [self._inbox.get(timeout=PATIENCE_SECONDS)]
        except TimeoutError:
            return []

    def answer(self, key: str, may_continue: bool) -> None:
        self._verdicts[key].put(may_continue)

    def submit(self, task: Task) -> Future[Any]:
        self._verdicts[task.key] = Queue(task.key, self._client)
        return super().submit(task)

    def release(self, key: str, future: Future[Any]) -> None:
        # Dask cannot kill a running task, but one that is cancelled ends at its next report.
        with suppress(OSError, RuntimeError):
            future.cancel()
            self._verdicts.pop(key).close()

    def read_crash(self, error: BaseException) -> Raised | None:
        if isinstance(error, KilledWorker):
            return Raised.because("the trial crashed: its worker died as often as Dask allows")
        return None

    def close(self) -> None:
        self._inbox.close()


@contextmanager
def _connect(inbox_name: str, key: str) -> Iterator[Callable[[bytes], bool]]:
    client, worker = get_client(), get_worker()
    state = worker.state.tasks[worker.get_current_task()]

    def send(data: bytes) -> bool:
        inbox.put((key, data))
        # The scheduler cancels the task when the study gives it up, or dies.
        while state.state != "cancelled":
            with suppress(TimeoutError):
                return bool(verdicts.get(timeout=PATIENCE_SECONDS))
        return False

    with closing(Queue(inbox_name, client)) as inbox, closing(Queue(key, client)) as verdicts:
        yield send
