"""A job for each running trial. Jobs outlive a study that is killed, and its next run takes them over."""

import logging
import math
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

from paretune.errors import WorkerError
from paretune.execution.job import Job
from paretune.execution.messages import Lost, Message, Preempted, Raised, Returned, TrialMessage
from paretune.execution.pool import StudyContext
from paretune.history import RUNNING
from paretune.integrations.slurm.attempt import Attempt
from paretune.integrations.slurm.cluster import Cluster, QueuedJob
from paretune.integrations.slurm.mailbox import Mailbox, SlurmTask

FIRST_POLL_SECONDS = 0.02
# How often Slurm is asked for its queue: as a rule, and while a job is known to be ending.
QUEUE_SECONDS, ENDING_SECONDS = 10.0, 1.0
# How long a job that has sent its outcome gets to exit by itself.
EXIT_SECONDS = 10.0
# How long Slurm may refuse jobs while none is queued, as it does while its controller restarts.
REFUSAL_SECONDS = 600.0
PREEMPTION_STATES = {"BOOT_FAIL", "CANCELLED", "NODE_FAIL", "PREEMPTED", "REVOKED"}

logger = logging.getLogger("paretune")


class SlurmPool:
    """Keeps up to `size` jobs queued or running. A trial gets a new job only once its last one has ended."""

    relays_sigterm = True

    def __init__(self, cluster: Cluster, job: Job, size: int, trial_timeout: float | None) -> None:
        self.size = size
        self._cluster = cluster
        self._job = job
        self._trial_timeout = trial_timeout
        self._attempts: dict[int, Attempt] = {}
        #: An earlier run's mailboxes that have not been taken over, by key.
        self._inherited: dict[str, Mailbox] = {}
        #: Mailboxes to remove, as soon as the study has stored their outcomes.
        self._delivered: list[Mailbox] = []
        #: When to cancel each job that should be exiting, by key.
        self._exiting: dict[str, float] = {}
        self._pause = FIRST_POLL_SECONDS
        self._listed_at = -math.inf
        self._accepted_at = -math.inf
        self._has_begun = False
        self._warnings: set[str] = set()

    def open(self, most: int, study: StudyContext) -> None:
        if study.is_vectorized:
            raise ValueError("SlurmExecutor runs a job for each trial; drop vectorized=True")
        if study.folders is None:
            raise ValueError("SlurmExecutor needs storage=, on a file system that the cluster's nodes share")
        self._history = study.history
        self._pickled_job = self._job.pickled()
        roots = [folder / "slurm" for folder in study.folders()]
        self._root = next(filter(Path.is_dir, roots), roots[0])
        self._inherited = {mailbox.key: mailbox for mailbox in Mailbox.existing(self._root)}

    def has_room(self) -> bool:
        return len(self._attempts) < self.size

    def submit(self, number: int, packed: bytes) -> None:
        self._remove_delivered()
        for mailbox in Mailbox.existing(self._root, number)[:1]:
            self._inherited.pop(mailbox.key, None)
            self._attempts[number] = Attempt(mailbox, is_inherited=True)
            self._listed_at = -math.inf
            return
        # Another Python has its own libraries, and needs only the script's folder.
        paths = [str(Path(path).absolute()) for path in sys.path[: 1 if self._cluster.python else None]]
        earlier = self._history.earlier_seconds.get(number, 0.0)
        task = SlurmTask(self._pickled_job, packed, paths, self._trial_timeout, earlier)
        self._attempts[number] = Attempt(Mailbox.create(self._root, number, task), is_inherited=False)
        self._submit(self._attempts[number])

    def wait(self, seconds: float) -> None:
        sleep(min(self._pause, seconds))
        self._pause = min(1.5 * self._pause, seconds)

    def collect(self, events: list[TrialMessage]) -> None:
        self._remove_delivered()
        is_ending = any(attempt.outcome or attempt.is_requeued for attempt in self._attempts.values())
        is_due = monotonic() >= self._listed_at + (ENDING_SECONDS if is_ending else QUEUE_SECONDS)
        # The listing comes first, so that a job that it shows as ended has no news left after this.
        jobs = self._check_queue() if is_due else None
        for number, attempt in list(self._attempts.items()):
            # An outcome waits for the next turn, by when the reports before it have been judged.
            if messages := attempt.read():
                self._has_begun = True
            elif (ending := self._ending(attempt, jobs)) is not None:
                messages = [ending]
                self._delivered.append(self._attempts.pop(number).mailbox)
                self._exiting[attempt.mailbox.key] = monotonic() + EXIT_SECONDS
            if messages:
                self._pause = FIRST_POLL_SECONDS
                events.extend((number, message) for message in messages)

    def answer(self, number: int, may_continue: bool) -> None:
        if number in self._attempts:
            # The study's own SIGTERM halts no job.
            is_wanted = self._history.states[number] == RUNNING and number not in self._history.halted
            self._attempts[number].answer(may_continue or is_wanted)

    def preempt(self, events: list[TrialMessage]) -> None:
        if self._attempts:
            logger.warning("%d Slurm jobs go on; the next run takes them over", len(self._attempts))
        events.extend((number, Preempted()) for number in self._attempts)
        self._attempts.clear()
        self._inherited.clear()
        self._exiting.clear()

    def abort(self, events: list[TrialMessage]) -> None:
        # Whatever the jobs have sent, or send while they save, stays in their mailboxes for the next run.
        keys = [*(attempt.mailbox.key for attempt in self._attempts.values()), *self._inherited]
        self._exiting = dict.fromkeys([*self._exiting, *keys], 0.0)
        self._delivered.clear()
        self._attempts.clear()

    def close(self) -> None:
        self._remove_delivered()
        while self._exiting or self._inherited:
            if self._check_queue() is None:
                logger.warning("some jobs may be left in the queue; they end with their trials")
                break
            self._inherited.clear()
            sleep(ENDING_SECONDS / 2 * bool(self._exiting))

    def _submit(self, attempt: Attempt) -> None:
        try:
            self._cluster.submit(attempt.mailbox)
        except WorkerError as error:
            is_any_queued = any(other.is_submitted for other in self._attempts.values())
            if not is_any_queued and monotonic() > self._accepted_at + REFUSAL_SECONDS:
                raise
            self._warn(f"{error}; trying again")
        else:
            attempt.is_submitted = True
            self._accepted_at = monotonic()

    def _check_queue(self) -> dict[str, QueuedJob] | None:
        """List the jobs, and cancel those that are of no more use. None if Slurm does not answer."""
        try:
            jobs = self._cluster.jobs()
            self._cluster.cancel([jobs[key] for key in self._unwanted(jobs) if key in jobs])
        except WorkerError as error:
            self._warn(str(error))
            return None
        finally:
            self._listed_at = monotonic()
        self._exiting = {
            key: due
            for key, due in self._exiting.items()
            if due > self._listed_at - ENDING_SECONDS and key in jobs and not jobs[key].has_ended
        }
        return jobs

    def _unwanted(self, jobs: dict[str, QueuedJob]) -> list[str]:
        history = self._history
        keys = [key for key, due in self._exiting.items() if due <= monotonic() + ENDING_SECONDS]
        for key, mailbox in list(self._inherited.items()):
            if mailbox.number < history.count and history.states[mailbox.number] != RUNNING:
                keys.append(key)
                # A paused trial's job may yet save further steps.
                if mailbox.number not in history.paused:
                    self._inherited.pop(key).remove()
        for number, attempt in self._attempts.items():
            key = attempt.mailbox.key
            attempt.is_requeued |= bool(attempt.began_at) and key in jobs and jobs[key].state == "PENDING"
            if attempt.is_requeued or history.states[number] != RUNNING:
                keys.append(key)
        return keys

    def _ending(self, attempt: Attempt, jobs: dict[str, QueuedJob] | None) -> Message | None:
        """Return what has become of an attempt, once that is known."""
        outcome = attempt.outcome
        if isinstance(outcome, WorkerError):
            attempt.mailbox.remove()
            raise outcome
        if isinstance(outcome, Returned | Raised):
            # An earlier run has halted the job, and this one would not have: what it returned is no result.
            is_cut_short = attempt.was_halted and attempt.mailbox.number not in self._history.halted
            return Preempted() if is_cut_short else outcome
        if jobs is None:
            return None
        job = jobs.get(attempt.mailbox.key)
        if job is None and not attempt.is_submitted:
            # `sbatch` can fail although the job was queued, so it is only tried again after a listing.
            self._submit(attempt)
            return None
        attempt.is_submitted = True
        if job is not None and not job.has_ended:
            return None
        return self._loss(attempt, "UNKNOWN" if job is None else job.state)

    def _loss(self, attempt: Attempt, state: str) -> Lost | Preempted:
        if state == "TIMEOUT":
            return Lost("its job reached the time limit")
        if attempt.outcome or state in PREEMPTION_STATES or (attempt.is_inherited and not attempt.began_at):
            return Preempted()
        reason = f"its job ended as {state}; {self._cluster.log_tail(attempt.mailbox)}"
        if not self._has_begun:
            attempt.mailbox.remove()
            raise WorkerError(
                f"trial {attempt.mailbox.number} cannot start on the cluster, whose nodes need this Python "
                f"and the study's folder: {reason}"
            )
        return Lost(reason)

    def _remove_delivered(self) -> None:
        while self._delivered:
            with suppress(OSError):
                self._delivered.pop().remove()

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            logger.warning("%s", text)
