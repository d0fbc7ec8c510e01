"""What users pass as `executor=`."""

from typing import Any

from paretune.execution.job import Job
from paretune.execution.pool import Pool, PoolFactory
from paretune.integrations.slurm.cluster import Cluster
from paretune.integrations.slurm.pool import SlurmPool

DEFAULT_JOBS = 10


class SlurmExecutor(PoolFactory):
    """Runs each trial as a job of its own, which talks to the study through files in the study's folder.

    Args:
        time: A job's time limit, in minutes or as Slurm writes it. By default, the partition's.
        job_name: How the jobs' names begin.
        python: The shell command that starts Python in a job. By default, this process's.
        parameters: Those of submitit's `SlurmExecutor`, such as `partition`, `account`, `cpus_per_task`,
            `gpus_per_node`, `mem`, `setup` and `additional_parameters`.
    """

    def __init__(
        self,
        *,
        time: int | str | None = None,
        job_name: str = "paretune",
        python: str | None = None,
        **parameters: Any,
    ) -> None:
        self._cluster = Cluster(job_name, python, parameters | {"time": time})

    def pool(self, job: Job, size: int | None, trial_timeout: float | None) -> Pool:
        return SlurmPool(self._cluster, job, size or DEFAULT_JOBS, trial_timeout)
