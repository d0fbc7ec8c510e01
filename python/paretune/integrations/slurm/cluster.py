"""Submitting, listing and cancelling jobs. A job is known by its name, which is fixed beforehand."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

from paretune.errors import WorkerError
from paretune.extras import needs_extra
from paretune.integrations.slurm.mailbox import Mailbox
from paretune.integrations.slurm.task import run_task

with needs_extra("slurm", "SlurmExecutor"):
    import submitit
    from submitit.core.utils import FailedJobError, FailedSubmissionError

COMMAND_SECONDS = 60
SHOWN_LOG_CHARACTERS = 300
ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
ENDED |= {"PREEMPTED", "REVOKED", "TIMEOUT"}
# Options that would hide a job from its study, or run its trial more than once.
RESERVED = {"array", "clusters", "job-name", "signal-delay-s"}
TASK_COUNTS = {"nodes", "ntasks", "ntasks-per-node"}
# These say how to reach Slurm, or are the user's defaults.
KEPT_VARIABLES = re.compile(r"SLURM_(CONF|JWT)|SBATCH_(?!JOB_NAME|ARRAY_INX|CLUSTERS|SIGNAL|WAIT)")


class QueuedJob(NamedTuple):
    id: str
    state: str

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


class Cluster:
    """submitit follows jobs through `sacct`, which needs an accounting database. `squeue` needs none."""

    def __init__(self, prefix: str, python: str | None, parameters: dict[str, Any]) -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"[\w.-]+", prefix):
            raise ValueError(f"job_name must be letters, digits, '.', '_' and '-', not {prefix!r}")
        for name, value in (parameters | (parameters.get("additional_parameters") or {})).items():
            if name.replace("_", "-") in RESERVED:
                raise ValueError(f"SlurmExecutor does not take {name}")
            if name.replace("_", "-") in TASK_COUNTS and value not in (1, "1", None):
                raise ValueError(f"a trial is one task, so {name} must be 1; let it start its own processes")
        for command in ("sbatch", "srun", "squeue", "scancel"):
            if not shutil.which(command):
                raise WorkerError(f"SlurmExecutor needs Slurm's commands, and {command} is not found")
        self._prefix = prefix
        self.python = python
        # With no warning signal, submitit never requeues a job by itself.
        self._parameters = {"stderr_to_stdout": True} | parameters | {"signal_delay_s": 0}
        self._executor(Path(gettempdir()), prefix)

    def submit(self, mailbox: Mailbox) -> None:
        executor = self._executor(mailbox.logs, f"{self._prefix}-{mailbox.key}")
        kept = {name: value for name, value in os.environ.items() if KEPT_VARIABLES.match(name)}
        try:
            # A study that is itself a job must not hand its allocation's settings on.
            with submitit.helpers.clean_env():
                os.environ.update(kept)
                executor.submit(run_task, mailbox.folder)
        except (FailedJobError, FailedSubmissionError) as error:
            raise WorkerError(f"Slurm refuses the job: {error}") from None

    def jobs(self) -> dict[str, QueuedJob]:
        """Return the user's jobs by their mailboxes' keys. Slurm also lists those that have just ended."""
        listing = _run("squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i %T %j")
        jobs: dict[str, QueuedJob] = {}
        for line in listing.splitlines():
            job_id, state, name = f"{line} ".split(" ", 2)
            key = name.strip().rpartition("-")[2]
            if key not in jobs or jobs[key].has_ended:
                jobs[key] = QueuedJob(job_id, state)
        return jobs

    def cancel(self, jobs: Collection[QueuedJob]) -> None:
        if ids := [job.id for job in jobs if not job.has_ended and job.state != "COMPLETING"]:
            _run("scancel", "--quiet", *ids)

    def log_tail(self, mailbox: Mailbox) -> str:
        """Return the end of a job's log, and where it is."""
        text = "".join(_tail(log) for log in sorted(mailbox.logs.glob("*_log.*")))
        return f"its log in {mailbox.logs} ends with {text[-SHOWN_LOG_CHARACTERS:].strip()!r}"

    def _executor(self, logs: Path, name: str) -> Any:
        executor = submitit.SlurmExecutor(logs, python=self.python)
        executor.update_parameters(**self._parameters, job_name=name)
        return executor


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - SHOWN_LOG_CHARACTERS))
        return file.read().decode(errors="replace")


def _run(*command: str) -> str:
    # These variables are filters, which would hide jobs.
    filters = ("SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(filters)}
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", env=environment, timeout=COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise WorkerError(f"{command[0]} gave no answer in {COMMAND_SECONDS} s") from None
    if done.returncode:
        raise WorkerError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
