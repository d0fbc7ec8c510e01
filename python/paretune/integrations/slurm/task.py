"""What runs inside a job."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from time import monotonic, sleep, time

from paretune.errors import WorkerError
from paretune.execution.job import Job
from paretune.execution.messages import Preempted, Raised, StepReport
from paretune.execution.sigterm import guard
from paretune.execution.work import WorkerTrial, unpack
from paretune.integrations.slurm.mailbox import HALT, Mailbox

# A study that gives no verdict for so long is being restarted, and the allocation is too dear to idle.
PATIENCE_SECONDS = 60
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.01, 1.0


def run_task(folder: Path) -> None:
    """Evaluate the trial in a mailbox. Each piece of news bears the time; the first, None, is the start."""
    mailbox = Mailbox(folder)
    # A mailbox is gone once the study has no more use for its job.
    if not folder.exists():
        return
    if mailbox.receive():
        # Slurm has requeued the job. Only the study knows where the trial goes on from.
        mailbox.send((time(), Preempted()))
        return
    task = mailbox.task()
    sys.path += [path for path in task.import_paths if path not in sys.path]
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    guard.install()
    guard.reaches_all = True
    try:
        job = Job.unpickled(task.pickled_job)
    except WorkerError as error:
        mailbox.send((time(), error))
        return
    with guard:
        mailbox.send((time(), None))
        channel = _Channel(mailbox, job, task.packed)
        if task.trial_timeout is not None:
            Thread(target=channel.enforce, args=(task.trial_timeout,), daemon=True).start()
        outcome = job.attempt(task.packed, channel.report)
        channel.is_closed = True
        with suppress(FileNotFoundError):
            mailbox.send((time(), outcome))


class _Channel:
    def __init__(self, mailbox: Mailbox, job: Job, packed: bytes) -> None:
        trial = unpack(packed)
        assert isinstance(trial, WorkerTrial)
        self._mailbox = mailbox
        self._waits = job.stopper is not None
        # A restarted study reads all reports again. With steps, they replace what it has kept.
        self._counts_steps = trial.resumable and job.step is None
        self._step = trial.start_step
        self._sent = 0
        #: The report that the study had not answered when the job went on without it.
        self._unanswered = 0
        self._start = monotonic()
        self.is_closed = False

    def report(self, report: StepReport) -> bool:
        if self._counts_steps:
            self._step = report.step = self._step + 1 if report.step is None else report.step
        try:
            self._mailbox.send((time(), report))
            self._sent += 1
            return HALT not in self._verdicts()
        except FileNotFoundError:
            return False

    def enforce(self, trial_timeout: float) -> None:
        while (left := self._start + trial_timeout - monotonic()) > 0:
            sleep(left)
        if not self.is_closed:
            self._mailbox.send((time(), Raised.overdue(trial_timeout)))
            # Slurm ends the job's other processes.
            os._exit(1)

    def _verdicts(self) -> bytes:
        deadline = monotonic() + PATIENCE_SECONDS
        pause = FIRST_POLL_SECONDS
        while self._unanswered <= len(verdicts := self._mailbox.verdicts()) < self._sent:
            if not self._waits or guard.was_signalled():
                break
            if monotonic() > deadline:
                self._unanswered = self._sent
                break
            # Waiting for the study is not the trial's time.
            self._start += pause
            sleep(pause)
            pause = min(1.5 * pause, LAST_POLL_SECONDS)
        return verdicts
