"""One job as its study sees it, whether it has submitted the job or found it after a restart."""

from time import time

from paretune.errors import WorkerError
from paretune.execution.messages import Began, Message, Preempted, Raised, Returned, StepReport
from paretune.integrations.slurm.mailbox import HALT, Mailbox


class Attempt:
    """Turns a mailbox's news into messages. An inherited one is read from its start."""

    def __init__(self, mailbox: Mailbox, *, is_inherited: bool) -> None:
        self.mailbox = mailbox
        self.is_inherited = is_inherited
        self.is_submitted = is_inherited
        self.is_requeued = False
        self.began_at: float | None = None
        self.outcome: Returned | Raised | Preempted | WorkerError | None = None
        self._old_verdicts = mailbox.verdicts()
        self.was_halted = HALT in self._old_verdicts
        self._reports = 0
        self._answers = 0

    def read(self) -> list[Message]:
        """Return the job's start and reports, as far as they are new. Its outcome is kept back."""
        had_begun = self.began_at is not None
        ended_at = time()
        reports: list[StepReport] = []
        for sent_at, news in self.mailbox.receive():
            if news is None:
                self.began_at = sent_at
            elif isinstance(news, StepReport):
                reports.append(news)
            elif self.outcome is None:
                self.outcome = news
                ended_at = sent_at
        for report in reports:
            report.is_late |= not self._needs_verdict(report is reports[-1])
            self._reports += 1
        if had_begun or self.began_at is None:
            return [*reports]
        return [Began(self.mailbox.task().earlier_seconds + max(0, ended_at - self.began_at)), *reports]

    def answer(self, may_continue: bool) -> None:
        self._answers += 1
        if self._answers > len(self._old_verdicts):
            self.was_halted |= not may_continue
            self.mailbox.answer(may_continue)

    def _needs_verdict(self, is_last: bool) -> bool:
        """Only the report that the job waits at is judged, and one at which an earlier run had halted it."""
        if self._reports < len(self._old_verdicts):
            return self._reports == self._old_verdicts.find(HALT)
        return is_last and self.outcome is None
