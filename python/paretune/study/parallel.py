"""Evaluating trials in other processes. Proposing and recording stay in the calling thread."""

import logging
import math
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING

from paretune.errors import MetricError, WorkerError
from paretune.execution.interrupts import InterruptGate
from paretune.execution.messages import Began, Lost, Preempted, Raised, Returned, StepReport, TrialMessage
from paretune.execution.pool import Pool, StudyContext
from paretune.execution.sigterm import grace_seconds
from paretune.execution.work import pack
from paretune.study.run import Run
from paretune.study.work_queue import BatchQueue, TrialQueue

if TYPE_CHECKING:
    from paretune.storage.folders import StudyFolder

# A trial whose worker dies this often while it gets no further is taken to be the cause.
MAX_ATTEMPTS = 3
# The same for SIGTERM, which is also how some systems answer a lack of memory.
MAX_PREEMPTIONS = 100
# A SIGTERM that is meant for every process has reached the workers by then.
SIGNAL_SECONDS = 0.1
# Of the grace period, so much is the trials'. The rest is for storing what they have sent.
GRACE_SHARE = 0.9
# How often to look for a trial to retry while a worker has nothing to do.
POLL_SECONDS = 0.5

logger = logging.getLogger("paretune")


def run_in_parallel(run: Run, pool: Pool) -> None:
    """Keep the pool full until the run is over. Trials that are cut short are run again by the next call."""
    history, store = run.manager.history, run.manager.store
    vectorized = run.budget.vectorized
    total = math.inf if run.budget.trials is None else run.budget.trials
    unfinished = max(total, history.counted) - history.finished
    if unfinished <= 0:
        return
    dispatcher = _Dispatcher(run, BatchQueue(run, pool.size) if vectorized else TrialQueue(run), pool)
    run.relays_sigterm = pool.relays_sigterm
    with InterruptGate().installed() as gate:
        try:
            context = StudyContext(
                history, None if store is None else partial(_folders, store.folder), vectorized
            )
            pool.open(int(min(pool.size, unfinished, run.starts_left)), context)
            while dispatcher.fill():
                pool.wait(POLL_SECONDS)
                with gate:
                    dispatcher.take_messages()
            if run.manager.is_preempted:
                with gate:
                    dispatcher.salvage()
        except BaseException as error:
            with gate:
                dispatcher.salvage()
            # The same SIGTERM may have ended the cluster.
            if not (run.manager.is_preempted and isinstance(error, WorkerError)):
                raise
        finally:
            pool.close()


def _folders(folder: "StudyFolder") -> list[Path]:
    return folder.all() or [folder.claim()]


class _Dispatcher:
    """Submits the queue's trials to the pool, and records the messages that come back."""

    def __init__(self, run: Run, queue: TrialQueue | BatchQueue, pool: Pool) -> None:
        self._run = run
        self._queue = queue
        self._pool = pool
        self._messages: list[TrialMessage] = []
        self._crashes: Counter[int] = Counter()
        self._preemptions: Counter[int] = Counter()
        self._furthest_steps: dict[int, float] = {}
        self._next_ask = 0.0
        self._deadline = math.inf

    def fill(self) -> bool:
        """Start work while there is room, and return whether there is anything to wait for."""
        if self._run.manager.is_preempted:
            return bool(self._queue.pending) and monotonic() < self._deadline
        while self._pool.has_room() and monotonic() >= self._next_ask:
            if (taken := self._queue.take()) is None:
                self._next_ask = monotonic() + POLL_SECONDS
                return bool(self._queue.pending)
            self._pool.submit(taken[0], pack(taken[1]))
        # With nothing pending, the workers are still starting.
        return bool(self._queue.pending) or not self._run.is_over()

    def take_messages(self) -> None:
        """Record what has arrived."""
        if self._run.manager.is_preempted and self._deadline == math.inf:
            self._deadline = monotonic() + GRACE_SHARE * grace_seconds()
            sleep(SIGNAL_SECONDS)
            self._pool.preempt(self._messages)
        self._pool.collect(self._messages)
        for number, message in self._messages:
            if type(message) is Began:
                self._run.manager.set_seconds(number, message.seconds)
        for number, may_continue in self._record_reports():
            self._pool.answer(number, may_continue)
        while self._messages:
            number, message = self._messages.pop(0)
            self._next_ask = 0.0
            if isinstance(message, Returned):
                self._queue.returned(number, message.metrics)
            elif isinstance(message, Lost | Preempted):
                self._retry(number, message)
            elif isinstance(message, Raised):
                if isinstance(message.error, KeyboardInterrupt):
                    raise message.error
                self._queue.raised(number, message)

    def salvage(self) -> None:
        """After a signal or an error, end the running work and keep every result that had been sent."""
        try:
            self._pool.abort(self._messages)
            self._record_reports()
            for number, message in self._messages:
                if isinstance(message, Returned):
                    with suppress(MetricError):
                        self._queue.save(number, message.metrics)
        finally:
            self._queue.abandon()

    def _record_reports(self) -> list[tuple[int, bool]]:
        """Take the reports out of the messages, record them in one commit, and return the verdicts."""
        reports = [(number, message) for number, message in self._messages if isinstance(message, StepReport)]
        if not reports:
            return []
        self._messages = [sent for sent in self._messages if not isinstance(sent[1], StepReport)]
        manager = self._run.manager
        are_replayable = all(sent.is_replayable for _, sent in reports)
        verdicts: list[bool] = []
        for is_late, group in groupby(reports, lambda report: report[1].is_late):
            rows = [(number, sent.metrics, sent.step) for number, sent in group]
            if is_late:
                manager.record_late(rows)
                verdicts += [number not in manager.history.halted for number, _, _ in rows]
            else:
                verdicts += manager.report_all(rows, are_replayable)
        return [(number, verdict) for (number, _), verdict in zip(reports, verdicts, strict=True)]

    def _retry(self, number: int, loss: Lost | Preempted) -> None:
        """Release a trial that was cut off, or fail it if it seems to be the cause."""
        manager = self._run.manager
        if (step := manager.history.curves.last_step(number)) > self._furthest_steps.get(number, 0):
            self._furthest_steps[number] = step
            self._crashes[number] = self._preemptions[number] = 0
        failure = None if manager.is_preempted else self._count(number, loss)
        if failure is None:
            self._queue.retry(number)
        else:
            self._queue.raised(number, Raised.because(failure))

    def _count(self, number: int, loss: Lost | Preempted) -> str | None:
        if isinstance(loss, Preempted):
            self._preemptions[number] += 1
            if self._preemptions[number] >= MAX_PREEMPTIONS:
                return f"the trial got SIGTERM {MAX_PREEMPTIONS} times, and no further"
            return None
        self._crashes[number] += 1
        if self._crashes[number] >= MAX_ATTEMPTS:
            return f"the trial crashed {MAX_ATTEMPTS} times: {loss.reason}"
        logger.warning("trial %d will be run again: %s", number, loss.reason)
        return None
