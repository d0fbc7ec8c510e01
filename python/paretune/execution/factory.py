"""From the arguments of `optimize` to the pool that they ask for."""

from typing import TYPE_CHECKING, Any

from paretune.arguments import positive_number, whole_number
from paretune.execution.devices import Gpus, read_gpus
from paretune.execution.evaluate import Objective
from paretune.history import Goal

if TYPE_CHECKING:
    from paretune.execution.pool import Pool


def pool_for(
    objective: Objective,
    goal: Goal,
    stopper: object,
    step: str | None,
    workers: int | None,
    gpus: Gpus | None,
    executor: Any,
    trial_timeout: float | None,
) -> "Pool | None":
    """Check the arguments, and return a pool that is not yet open; None if trials run in this process."""
    size = None if workers is None else whole_number(workers, "workers", 1)
    seconds = None if trial_timeout is None else positive_number(trial_timeout, "trial_timeout")
    if size in (None, 1) and gpus is None and executor is None and seconds is None:
        return None
    from paretune.execution.job import Job

    job = Job(objective, goal, None if stopper is None else type(stopper).__name__, step)
    if executor is None:
        from paretune.execution.local import LocalPool

        devices = None if gpus is None else read_gpus(gpus)
        return LocalPool(job, size or (len(devices) if devices else 1), devices, seconds)
    if gpus is not None:
        raise ValueError(
            "gpus is for local workers; with executor=, ask for GPUs in the executor's resources"
        )
    from paretune.execution.executors import ExecutorPool, backend_of
    from paretune.execution.pool import PoolFactory

    if isinstance(executor, PoolFactory):
        return executor.pool(job, size, seconds)
    return ExecutorPool(job, backend_of(executor), size, seconds)
