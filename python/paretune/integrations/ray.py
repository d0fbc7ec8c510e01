"""Trials as Ray tasks: `study.optimize(objective, executor=RayExecutor(num_gpus=1))`."""

import asyncio
import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from concurrent.futures import wait as wait_for
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

from paretune.arguments import real_number
from paretune.errors import WorkerError
from paretune.execution.backend import ExecutorBackend, ExecutorWithBackend
from paretune.execution.messages import Lost, Preempted
from paretune.execution.remote import Connect
from paretune.execution.sigterm import guard
from paretune.extras import needs_extra

with needs_extra("ray", "RayExecutor"):
    import ray
    from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

__all__ = ["RayExecutor"]

# Each running trial may be waiting for a verdict.
MAX_WAITING = 100_000
# Ray's reasons for a node's end: it was shut down, drained for pre-emption, or drained as idle.
PLANNED_DEATHS = (1, 3, 4)


class RayExecutor(ExecutorWithBackend):
    """A `concurrent.futures.Executor` on Ray. Unless you have called `ray.init()`, it joins a running
    cluster, or else starts one on loopback without the dashboard and usage statistics.

    Args:
        num_cpus: The cores that each trial takes.
        num_gpus: The GPUs that each trial takes. Fractions let trials share a device.
        memory: Bytes that each trial takes.
        resources: Amounts of custom resources that each trial takes.
        options: Further options of a Ray task, such as `runtime_env`.
    """

    def __init__(
        self,
        *,
        num_cpus: float = 1,
        num_gpus: float = 0,
        memory: float = 0,
        resources: Mapping[str, float] | None = None,
        **options: Any,
    ) -> None:
        if resources is not None and not isinstance(resources, Mapping):
            raise TypeError(f"resources must map names to amounts, as in {{'TPU': 1}}, not {resources!r}")
        custom = {name: real_number(n, f"resources[{name!r}]", 0) for name, n in (resources or {}).items()}
        cpus, gpus = real_number(num_cpus, "num_cpus", 0), real_number(num_gpus, "num_gpus", 0)
        size = real_number(memory, "memory", 0)
        needs = {"CPU": cpus, "GPU": gpus, "memory": size, **custom}
        self._needs = {name: amount for name, amount in needs.items() if amount > 0}
        # The study retries a lost trial itself, so that its curve starts anew.
        options |= {"num_cpus": cpus, "num_gpus": gpus, "resources": custom, "max_retries": 0}
        self._task = ray.remote(**options, memory=size or None)(_call)
        # By default, Ray would replace the worker after each task that takes a GPU.
        self._placeholder = ray.remote(**options | {"max_calls": 0}, memory=size or None)(_call)
        self._pending: set[Future[Any]] = set()
        self._is_shut_down = False
        if not ray.is_initialized():
            _init_ray()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Run a call as a task. Cancelling the future kills it."""
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        reference = self._task.remote(partial(fn, *args, **kwargs))
        future: Future[Any] = Future()

        def settle(done: Future[Any]) -> None:
            with suppress(InvalidStateError):
                if (error := done.exception()) is None:
                    future.set_result(done.result())
                else:
                    future.set_exception(error)

        def forget(_: Future[Any]) -> None:
            self._pending.discard(future)
            if future.cancelled():
                future.set_running_or_notify_cancel()
                ray.cancel(reference, force=True)

        self._pending.add(future)
        future.add_done_callback(forget)
        reference.future().add_done_callback(settle)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no further calls. Ray itself stays up."""
        self._is_shut_down = True
        pending = self._pending.copy()
        for future in pending if cancel_futures else ():
            future.cancel()
        if wait:
            wait_for(pending)

    def backend(self) -> ExecutorBackend:
        return _RayBackend(self, self._needs, self._placeholder)


def _init_ray() -> None:
    """Join the cluster that `ray.init()` would, or start one that contacts no other machine."""
    with ExitStack() as patches:
        try:
            # Ray has no setting for this. Even with the dashboard and usage statistics off, its API server
            # probes the metadata addresses of three clouds.
            patches.enter_context(patch("ray._private.node.Node.start_api_server"))
            address = ray._private.services.get_ray_address_from_environment(None, None)  # noqa: SLF001
            if address in (None, "local"):
                # Ray then stays on loopback, as it does by default on macOS. Its processes read the variable.
                patches.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
                for name in ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED"):
                    patches.callback(_set_variable, name, os.environ.get(name))
                    _set_variable(name, "0")
        except (AttributeError, TypeError) as error:
            raise WorkerError(
                f"Ray {ray.__version__} cannot be started without outside contact; call ray.init() yourself"
            ) from error
        ray.init()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        del os.environ[name]
    else:
        os.environ[name] = value


class _RayBackend(ExecutorBackend):
    """Reports and verdicts meet in an actor, which ends with the study's process."""

    has_channel = can_kill = True

    def __init__(self, executor: RayExecutor, needs: dict[str, float], placeholder: Any) -> None:
        super().__init__(executor)
        self._needs = needs
        self._placeholder = placeholder
        self._pending: list[Any] = []

    def capacity(self) -> int:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        needs = (self._needs or {"CPU": 1}).items()
        # Rounding first keeps ten trials of 0.1 GPUs from counting as nine.
        return sum(
            math.floor(round(min(node.get(name, 0) / amount for name, amount in needs), 6)) for node in nodes
        )

    def request_growth(self, running: int) -> None:
        # The autoscaler adds nodes for tasks that wait. These do nothing, and unlike `request_resources`
        # they end with this process.
        if self._pending:
            _, self._pending = ray.wait(self._pending, num_returns=len(self._pending), timeout=0)
        while len(self._pending) > running:
            ray.cancel(self._pending.pop())
        self._pending += [self._placeholder.remote(int) for _ in range(running - len(self._pending))]

    def open(self) -> Connect:
        # On the study's own node, the loss of another node cannot take the channel with it.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        actor = ray.remote(num_cpus=0, max_concurrency=MAX_WAITING, scheduling_strategy=here)(_Exchange)
        self._exchange: Any = actor.remote()
        return partial(_connect, self._exchange)

    def listen(self) -> list[tuple[str, bytes]]:
        return [ray.get(self._exchange.take.remote())]

    def answer(self, key: str, may_continue: bool) -> None:
        self._exchange.answer.remote(key, may_continue)

    def share(self, pickled_job: bytes) -> tuple[Callable[[], bytes], bool]:
        return partial(_fetch, ray.put(pickled_job)), True

    def outcome_of_error(self, error: BaseException) -> Lost | Preempted | None:
        if isinstance(error, NodeDiedError) and any(
            node["NodeID"] in str(error) and node.get("DeathReason") in PLANNED_DEATHS for node in ray.nodes()
        ):
            return Preempted()
        if isinstance(error, WorkerCrashedError | OutOfMemoryError | NodeDiedError):
            return Lost(f"its Ray worker died ({type(error).__name__})")
        return None

    def close(self) -> None:
        ray.kill(self._exchange)


class _Exchange:
    def __init__(self) -> None:
        self._sent: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._verdicts: dict[str, asyncio.Future[bool]] = {}

    async def ask(self, key: str, data: bytes) -> bool:
        verdict: asyncio.Future[bool] = asyncio.Future()
        self._verdicts[key] = verdict
        self._sent.put_nowait((key, data))
        return await verdict

    async def take(self) -> tuple[str, bytes]:
        return await self._sent.get()

    async def answer(self, key: str, may_continue: bool) -> None:
        self._verdicts.pop(key).set_result(may_continue)


def _call(call: Callable[[], Any]) -> Any:
    return call()


def _fetch(reference: Any) -> bytes:
    pickled: bytes = ray.get(reference)
    return pickled


def _connect(exchange: Any, key: str) -> AbstractContextManager[Callable[[bytes], bool]]:
    guard.install()
    return nullcontext(lambda data: bool(ray.get(exchange.ask.remote(key, data))))
