"""Local worker processes, each with a pipe of its own, so that one can die or be killed alone."""

import logging
import math
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

from loky.backend.process import LokyProcess

from paretune.errors import WorkerError
from paretune.execution import guardian
from paretune.execution.job import Job
from paretune.execution.messages import Event, Lost, Raised, Reported
from paretune.execution.shares import environments
from paretune.execution.worker import BOOTED, GO_ON, LEAVE, READY, STOP, serve

# Windows waits on at most 63 pipes; elsewhere each worker takes two of the usual 1,024 open files.
MAX_WORKERS = 60 if sys.platform == "win32" else 480
MAX_FAILED_STARTS = 3
# After so many reports of one worker, the others get their turn.
MAX_BACKLOG = 256
# How long workers get to run their exit handlers, and one that has closed its pipe to give its status.
EXIT_SECONDS = 5.0
DYING_SECONDS = 0.5
# After such an error a process may fail every call to its GPU, and so every later trial: it is replaced.
DEVICE_ERROR = re.compile(r".*\b(CUDA|CUBLAS|CUDNN|cuDNN|NCCL|HIP)[ _]")

logger = logging.getLogger("paretune")


class _Slot:
    """The place of one worker. It is empty from its worker's death until a trial needs it."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.process: Any = None
        self.connection: Any = None
        self.is_ready = self.is_spoiled = False
        #: The trial that it has been given, and that trial as bytes.
        self.number: int | None = None
        self.packed = b""
        self.deadline = math.inf
        self.failed_starts = 0

    def has_sent(self) -> bool:
        """Tell whether reading would not block. On Windows, asking a closed pipe raises."""
        try:
            return bool(self.connection.poll())
        except OSError:
            return True

    def send(self, data: bytes) -> None:
        # If the worker has died, reading from it will show that.
        if self.connection is not None:
            with suppress(OSError):
                self.connection.send_bytes(data)


class LocalPool:
    """Runs each trial in one of `size` processes, which are started by loky and get the objective once."""

    def __init__(self, job: Job, size: int, devices: list[str] | None, trial_timeout: float | None) -> None:
        if size > MAX_WORKERS:
            raise ValueError(f"workers must be at most {MAX_WORKERS}, not {size:,}; for more, use executor=")
        self.size, self._job, self._trial_timeout = size, job, trial_timeout
        self._environments = environments(size, devices)
        self._slots: list[_Slot] = []
        self._free: list[_Slot] = []
        self._busy: dict[int, _Slot] = {}
        self._readable: list[Any] = []
        self._guardian: subprocess.Popen[bytes] | None = None
        self._has_started = False

    def open(self, most: int) -> None:
        self._pickled_job = self._job.pickled()
        self._slots = [_Slot(environment) for environment in self._environments[:most]]
        for slot in self._slots:
            self._launch(slot)

    def has_room(self) -> bool:
        return bool(self._free)

    def submit(self, number: int, packed: bytes) -> None:
        self._busy[number] = slot = self._free.pop()
        slot.number, slot.packed = number, packed
        if slot.process is None:
            self._launch(slot)
        else:
            self._hand_over(slot)

    def wait(self, seconds: float) -> None:
        if self._trial_timeout is not None:
            seconds = max(0, min(seconds, min(slot.deadline for slot in self._slots) - monotonic()))
        self._readable = wait([slot.connection for slot in self._slots if slot.connection], seconds)

    def collect(self, events: list[Event]) -> None:
        readable, self._readable, now = self._readable, [], monotonic()
        for slot in self._slots[:]:
            if self._trial_timeout is not None and now >= slot.deadline:
                self._bury(slot, events, Raised.overdue(self._trial_timeout))
            elif slot.connection in readable:
                self._read(slot, events)
            # Native code can fork a child that keeps a dead worker's pipe open.
            elif not readable and slot.process is not None and not slot.process.is_alive():
                self._bury(slot, events)

    def answer(self, number: int, may_continue: bool) -> None:
        if self._job.stopper and number in self._busy:
            self._busy[number].send(GO_ON if may_continue else STOP)

    def abort(self, events: list[Event]) -> None:
        for slot in self._slots:
            if slot.process is not None:
                self._kill(slot, events)

    def close(self) -> None:
        living = [slot for slot in self._slots if slot.process is not None]
        try:
            for slot in living:
                if slot.is_ready:
                    slot.send(LEAVE)
            deadline = monotonic() + EXIT_SECONDS
            for slot in living:
                if slot.is_ready and wait([slot.process.sentinel], max(0, deadline - monotonic())):
                    guardian.kill_group(slot.process.pid)
                else:
                    guardian.kill_tree(slot.process.pid)
                self._reap(slot)
        finally:
            watcher, self._guardian, self._free, self._busy = self._guardian, None, [], {}
            # Should Ctrl-C cut the above short, the guardian kills the rest.
            if watcher is not None:
                watcher.communicate(b"\n")

    def _launch(self, slot: _Slot) -> None:
        try:
            if self._guardian is None:
                self._guardian = subprocess.Popen(
                    [sys.executable, "-P", guardian.__file__],
                    stdin=subprocess.PIPE,
                    bufsize=0,
                    start_new_session=True,
                )
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                arguments = (theirs, multiprocessing.get_start_method(allow_none=True))
                process = LokyProcess(target=serve, args=arguments, name="paretune", env=slot.environment)
                process.start()
        # A daemonic process that starts another fails an assertion.
        except (OSError, AssertionError) as error:
            raise WorkerError(f"a worker process cannot start: {error}; use fewer workers, or one") from error
        slot.process, slot.connection = process, ours
        self._tell_guardian(process.pid)

    def _hand_over(self, slot: _Slot) -> None:
        slot.send(slot.packed)
        if self._trial_timeout is not None:
            slot.deadline = monotonic() + self._trial_timeout

    def _read(self, slot: _Slot, events: list[Event]) -> None:
        """Take a worker's next message, or its backlog of reports that need no verdict."""
        for _ in range(MAX_BACKLOG):
            if not self._receive(slot, events):
                wait([slot.process.sentinel], DYING_SECONDS)
                self._bury(slot, events)
                return
            if self._job.stopper or slot.number is None or not slot.is_ready or not slot.has_sent():
                break
        if slot.is_spoiled:
            self._kill(slot, events)

    def _receive(self, slot: _Slot, events: list[Event]) -> bool:
        """Act on a worker's next message, and return whether there was one."""
        try:
            message = pickle.loads(slot.connection.recv_bytes())
        except (EOFError, OSError):
            return False
        if not slot.is_ready:
            self._greet(slot, message, events)
        elif slot.number is not None:
            events.append((slot.number, message))
            if type(message) is not Reported:
                slot.is_spoiled = type(message) is Raised and bool(DEVICE_ERROR.match(message.text))
                self._release(slot)
        return True

    def _greet(self, slot: _Slot, message: str | WorkerError, events: list[Event]) -> None:
        if message == BOOTED:
            slot.send(self._pickled_job)
        elif message == READY:
            slot.is_ready, slot.failed_starts, self._has_started = True, 0, True
            if slot.number is None:
                self._free.append(slot)
            else:
                self._hand_over(slot)
        elif self._has_started:
            self._kill(slot, events)
            self._start_again(slot, str(message), events)
        else:
            raise WorkerError(str(message))

    def _release(self, slot: _Slot) -> None:
        if slot.number is not None:
            del self._busy[slot.number]
            slot.number, slot.deadline = None, math.inf
            self._free.append(slot)

    def _bury(self, slot: _Slot, events: list[Event], failure: Raised | None = None) -> None:
        """Clear away a worker that has died or whose trial is overdue, and say what became of the trial."""
        was_ready = slot.is_ready
        ending = _describe_exit(self._kill(slot, events))
        if not was_ready:
            self._start_again(slot, f"a worker process cannot start: it {ending}", events)
        elif slot.number is not None:
            events.append((slot.number, failure or Lost(f"its worker {ending}")))
            self._release(slot)

    def _start_again(self, slot: _Slot, reason: str, events: list[Event]) -> None:
        """Replace a worker that did not get ready, or give up its place: the others may be far along."""
        slot.failed_starts += 1
        if slot.failed_starts < MAX_FAILED_STARTS:
            self._launch(slot)
            return
        self._slots.remove(slot)
        if not self._slots or not self._has_started:
            raise WorkerError(reason)
        logger.warning("going on with one worker fewer: %s", reason)
        if slot.number is not None:
            del self._busy[slot.number]
            events.append((slot.number, Lost(reason)))

    def _kill(self, slot: _Slot, events: list[Event]) -> int | None:
        """Kill a worker, take what it had sent before, and return its exit code."""
        guardian.kill_tree(slot.process.pid)
        while slot.is_ready and slot.has_sent() and self._receive(slot, events):
            pass
        return self._reap(slot)

    def _reap(self, slot: _Slot) -> int | None:
        process = slot.process
        self._tell_guardian(process.pid)
        slot.connection.close()
        slot.process = slot.connection = None
        slot.is_ready = slot.is_spoiled = False
        process.join()
        return process.exitcode  # type: ignore[no-any-return]

    def _tell_guardian(self, pid: int) -> None:
        if self._guardian is not None and self._guardian.stdin is not None:
            with suppress(OSError):
                self._guardian.stdin.write(b"%d\n" % pid)


def _describe_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exited with code {code}"
    name = {member.value: member.name for member in signal.Signals}.get(-code, f"signal {-code}")
    return f"was killed by {name}" + (", as happens when memory runs out" if name == "SIGKILL" else "")
