"""Local worker processes, each with a pipe of its own, so that one can die or be killed alone."""

import logging
import math
import os
import pickle
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

from paretune.errors import WorkerError
from paretune.execution import watchdog
from paretune.execution.environment import environments
from paretune.execution.job import Job
from paretune.execution.messages import Lost, Preempted, Raised, StepReport, TrialMessage
from paretune.execution.pool import StudyContext
from paretune.execution.sigterm import RELAY, TERMINATED
from paretune.execution.worker import BOOTED, CONTINUE, EXIT, READY, STOP
from paretune.execution.worker_process import EXIT_SECONDS, WatchdogProcess, WorkerSlot, describe_exit

# Windows waits on at most 63 pipes; elsewhere each worker takes two of the usual 1,024 open files.
MAX_WORKERS = 60 if sys.platform == "win32" else 480
MAX_FAILED_STARTS = 3
# After so many reports of one worker, the others get their turn.
MAX_BACKLOG = 256
# How long a worker that has closed its pipe gets to give its exit status.
DYING_SECONDS = 0.5

logger = logging.getLogger("paretune")


class LocalPool:
    """Runs each trial in one of `size` processes, which get the objective once."""

    relays_sigterm = RELAY is not None

    def __init__(self, job: Job, size: int, devices: list[str] | None, trial_timeout: float | None) -> None:
        if size > MAX_WORKERS:
            raise ValueError(f"workers must be at most {MAX_WORKERS}, not {size:,}; for more, use executor=")
        self.size = size
        self._job = job
        self._trial_timeout = trial_timeout or math.inf
        self._has_gpus = devices is not None
        self._environments = environments(size, devices)
        self._slots: list[WorkerSlot] = []
        self._free: list[WorkerSlot] = []
        self._busy: dict[int, WorkerSlot] = {}
        self._readable: list[Any] = []
        self._watchdog = WatchdogProcess()
        self._has_started = False

    def open(self, most: int, study: StudyContext) -> None:
        self._pickled_job = self._job.pickled()
        self._slots = [
            WorkerSlot(environment, self._has_gpus, self._watchdog)
            for environment in self._environments[:most]
        ]
        for slot in self._slots:
            slot.launch()

    def has_room(self) -> bool:
        return bool(self._free)

    def submit(self, number: int, packed: bytes) -> None:
        self._busy[number] = slot = self._free.pop()
        slot.number = number
        slot.packed = packed
        if slot.process is None:
            slot.launch()
        else:
            self._start_trial(slot)

    def wait(self, seconds: float) -> None:
        if self._trial_timeout < math.inf:
            seconds = max(0, min(seconds, min(slot.deadline for slot in self._slots) - monotonic()))
        self._readable = wait([slot.connection for slot in self._slots if slot.connection], seconds)

    def collect(self, messages: list[TrialMessage]) -> None:
        readable = self._readable
        self._readable = []
        now = monotonic()
        for slot in self._slots[:]:
            # A worker with an unread message may have been waiting for the study, so that comes first.
            if slot.connection in readable or (now >= slot.deadline and slot.has_sent()):
                self._read(slot, messages)
            elif now >= slot.deadline:
                self._remove_worker(slot, messages, Raised.overdue(self._trial_timeout))
            # Native code can fork a child that keeps a dead worker's pipe open.
            elif not readable and slot.process is not None and not slot.process.is_alive():
                self._remove_worker(slot, messages)

    def answer(self, number: int, may_continue: bool) -> None:
        if self._job.stopper and number in self._busy:
            slot = self._busy[number]
            slot.send(CONTINUE if may_continue else STOP)
            self._set_deadline(slot)

    def preempt(self, messages: list[TrialMessage]) -> None:
        for slot in self._slots:
            if slot.is_ready and RELAY is not None:
                with suppress(ProcessLookupError):
                    os.kill(slot.process.pid, RELAY)
            elif slot.process is not None:
                self._kill(slot, messages)
                if slot.number is not None:
                    messages.append((slot.number, Preempted()))
                    self._release(slot)

    def abort(self, messages: list[TrialMessage]) -> None:
        for slot in self._slots:
            if slot.process is not None:
                self._kill(slot, messages)

    def close(self) -> None:
        living = [slot for slot in self._slots if slot.process is not None]
        try:
            for slot in living:
                if slot.is_ready:
                    slot.send(EXIT)
            deadline = monotonic() + EXIT_SECONDS
            for slot in living:
                if slot.is_ready and wait([slot.process.sentinel], max(0, deadline - monotonic())):
                    watchdog.kill_group(slot.process.pid)
                else:
                    slot.kill()
                slot.reap()
        finally:
            self._free = []
            self._busy = {}
            # Should Ctrl-C cut the above short, the watchdog kills the rest.
            self._watchdog.close()

    def _start_trial(self, slot: WorkerSlot) -> None:
        slot.send(slot.packed)
        self._set_deadline(slot)

    def _set_deadline(self, slot: WorkerSlot) -> None:
        slot.deadline = monotonic() + self._trial_timeout - slot.seconds

    def _read(self, slot: WorkerSlot, messages: list[TrialMessage]) -> None:
        """Take a worker's next message, or its backlog of reports that need no verdict."""
        for _ in range(MAX_BACKLOG):
            if not self._receive(slot, messages):
                wait([slot.process.sentinel], DYING_SECONDS)
                self._remove_worker(slot, messages)
                return
            if self._job.stopper or slot.number is None or not slot.is_ready or not slot.has_sent():
                break
        if not slot.is_usable:
            self._kill(slot, messages)
        elif slot.seconds >= self._trial_timeout:
            self._remove_worker(slot, messages, Raised.overdue(self._trial_timeout))

    def _receive(self, slot: WorkerSlot, messages: list[TrialMessage]) -> bool:
        """Act on a worker's next message, and return whether there was one."""
        try:
            message, slot.seconds, slot.is_usable = pickle.loads(slot.connection.recv_bytes())
        except (EOFError, OSError):
            return False
        if not slot.is_ready:
            self._handle_startup(slot, message, messages)
        elif slot.number is not None:
            messages.append((slot.number, message))
            if type(message) is StepReport:
                self._set_deadline(slot)
            else:
                self._release(slot)
        return True

    def _handle_startup(
        self, slot: WorkerSlot, message: str | WorkerError, messages: list[TrialMessage]
    ) -> None:
        if message == BOOTED:
            slot.send(self._pickled_job)
        elif message == READY:
            slot.is_ready = self._has_started = True
            slot.failed_starts = 0
            if slot.number is None:
                self._free.append(slot)
            else:
                self._start_trial(slot)
        elif self._has_started:
            self._kill(slot, messages)
            self._start_again(slot, str(message), messages)
        else:
            raise WorkerError(str(message))

    def _release(self, slot: WorkerSlot) -> None:
        if slot.number is not None:
            del self._busy[slot.number]
            slot.number = None
            slot.seconds = 0.0
            slot.deadline = math.inf
            self._free.append(slot)

    def _remove_worker(
        self, slot: WorkerSlot, messages: list[TrialMessage], failure: Raised | None = None
    ) -> None:
        """Clear away a worker that has died or whose trial is overdue, and say what became of the trial."""
        was_ready = slot.is_ready
        code = self._kill(slot, messages)
        ending = describe_exit(code)
        if not was_ready:
            self._start_again(slot, f"a worker process cannot start: it {ending}", messages)
        elif slot.number is not None:
            loss = Preempted() if code in TERMINATED else Lost(f"its worker {ending}")
            messages.append((slot.number, failure or loss))
            self._release(slot)

    def _start_again(self, slot: WorkerSlot, reason: str, messages: list[TrialMessage]) -> None:
        """Replace a worker that did not get ready, or give up its place: the others may be far along."""
        slot.failed_starts += 1
        if slot.failed_starts < MAX_FAILED_STARTS:
            slot.launch()
            return
        self._slots.remove(slot)
        if not self._slots or not self._has_started:
            raise WorkerError(reason)
        logger.warning("going on with one worker fewer: %s", reason)
        if slot.number is not None:
            del self._busy[slot.number]
            messages.append((slot.number, Lost(reason)))

    def _kill(self, slot: WorkerSlot, messages: list[TrialMessage]) -> int | None:
        """Kill a worker, take what it had sent before, and return its exit code."""
        slot.kill()
        while slot.is_ready and slot.has_sent() and self._receive(slot, messages):
            pass
        return slot.reap()
