"""Local worker processes, each with a pipe of its own, so that one can die or be killed alone."""

import logging
import math
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

from loky.backend.process import LokyProcess

from paretune.errors import WorkerError
from paretune.execution import watchdog
from paretune.execution.environment import environments
from paretune.execution.job import Job
from paretune.execution.messages import Lost, Preempted, Raised, StepReport, TrialMessage
from paretune.execution.pool import StudyContext
from paretune.execution.sigterm import RELAY, TERMINATED
from paretune.execution.worker import BOOTED, CONTINUE, EXIT, READY, STOP, serve

# Windows waits on at most 63 pipes; elsewhere each worker takes two of the usual 1,024 open files.
MAX_WORKERS = 60 if sys.platform == "win32" else 480
MAX_FAILED_STARTS = 3
# After so many reports of one worker, the others get their turn.
MAX_BACKLOG = 256
# How long workers get to run their exit handlers, and one that has closed its pipe to give its status.
EXIT_SECONDS = 5.0
DYING_SECONDS = 0.5
# How long a worker may stall in the middle of a message before it counts as dead.
STALL_SECONDS = 60

logger = logging.getLogger("paretune")


class _Slot:
    """The place of one worker. It is empty from its worker's death until a trial needs it."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.process: Any = None
        self.connection: Any = None
        #: Marks the environment of the worker and of all that it starts.
        self.tag = ""
        self.is_ready = False
        self.is_usable = True
        #: The trial that it has been given, and that trial as bytes.
        self.number: int | None = None
        self.packed = b""
        #: The trial's own time at its last report, and when its time is up unless it waits for the study.
        self.seconds = 0.0
        self.deadline = math.inf
        self.failed_starts = 0

    def has_sent(self) -> bool:
        """Tell whether reading would not block. On Windows, asking a closed pipe raises."""
        try:
            return bool(self.connection.poll())
        except OSError:
            return True

    def send(self, data: bytes) -> None:
        if self.connection is not None:
            try:
                self.connection.send_bytes(data)
            except OSError:
                # It has died or stalled. Reading from it will show its end.
                self.kill()

    def kill(self) -> None:
        watchdog.kill_tree(self.process.pid, self.tag)


class LocalPool:
    """Runs each trial in one of `size` processes, which are started by loky and get the objective once."""

    relays_sigterm = RELAY is not None

    def __init__(self, job: Job, size: int, devices: list[str] | None, trial_timeout: float | None) -> None:
        if size > MAX_WORKERS:
            raise ValueError(f"workers must be at most {MAX_WORKERS}, not {size:,}; for more, use executor=")
        self.size = size
        self._job = job
        self._trial_timeout = trial_timeout or math.inf
        self._has_gpus = devices is not None
        self._environments = environments(size, devices)
        self._slots: list[_Slot] = []
        self._free: list[_Slot] = []
        self._busy: dict[int, _Slot] = {}
        self._readable: list[Any] = []
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._has_started = False

    def open(self, most: int, study: StudyContext) -> None:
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
            self._start_trial(slot)

    def wait(self, seconds: float) -> None:
        if self._trial_timeout < math.inf:
            seconds = max(0, min(seconds, min(slot.deadline for slot in self._slots) - monotonic()))
        self._readable = wait([slot.connection for slot in self._slots if slot.connection], seconds)

    def collect(self, messages: list[TrialMessage]) -> None:
        readable, self._readable = self._readable, []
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
                self._reap(slot)
        finally:
            watcher, self._watchdog = self._watchdog, None
            self._free = []
            self._busy = {}
            # Should Ctrl-C cut the above short, the watchdog kills the rest.
            if watcher is not None:
                with suppress(subprocess.TimeoutExpired):
                    watcher.communicate(b"\n", EXIT_SECONDS)

    def _launch(self, slot: _Slot) -> None:
        try:
            if self._watchdog is None:
                self._watchdog = subprocess.Popen(
                    [sys.executable, "-P", watchdog.__file__],
                    stdin=subprocess.PIPE,
                    bufsize=0,
                    start_new_session=True,
                )
            ours, theirs = multiprocessing.Pipe()
            _limit_stalls(ours)
            slot.tag = watchdog.new_tag()
            environment = slot.environment | {slot.tag: "1"}
            with theirs:
                arguments = (theirs, multiprocessing.get_start_method(allow_none=True), self._has_gpus)
                process = LokyProcess(target=serve, args=arguments, name="paretune", env=environment)
                process.start()
        # A daemonic process that starts another fails an assertion.
        except (OSError, AssertionError) as error:
            raise WorkerError(f"a worker process cannot start: {error}; use fewer workers, or one") from error
        slot.process = process
        slot.connection = ours
        self._tell_watchdog(slot)

    def _start_trial(self, slot: _Slot) -> None:
        slot.send(slot.packed)
        self._set_deadline(slot)

    def _set_deadline(self, slot: _Slot) -> None:
        slot.deadline = monotonic() + self._trial_timeout - slot.seconds

    def _read(self, slot: _Slot, messages: list[TrialMessage]) -> None:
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

    def _receive(self, slot: _Slot, messages: list[TrialMessage]) -> bool:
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

    def _handle_startup(self, slot: _Slot, message: str | WorkerError, messages: list[TrialMessage]) -> None:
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

    def _release(self, slot: _Slot) -> None:
        if slot.number is not None:
            del self._busy[slot.number]
            slot.number = None
            slot.seconds = 0.0
            slot.deadline = math.inf
            self._free.append(slot)

    def _remove_worker(
        self, slot: _Slot, messages: list[TrialMessage], failure: Raised | None = None
    ) -> None:
        """Clear away a worker that has died or whose trial is overdue, and say what became of the trial."""
        was_ready = slot.is_ready
        code = self._kill(slot, messages)
        ending = _describe_exit(code)
        if not was_ready:
            self._start_again(slot, f"a worker process cannot start: it {ending}", messages)
        elif slot.number is not None:
            loss = Preempted() if code in TERMINATED else Lost(f"its worker {ending}")
            messages.append((slot.number, failure or loss))
            self._release(slot)

    def _start_again(self, slot: _Slot, reason: str, messages: list[TrialMessage]) -> None:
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
            messages.append((slot.number, Lost(reason)))

    def _kill(self, slot: _Slot, messages: list[TrialMessage]) -> int | None:
        """Kill a worker, take what it had sent before, and return its exit code."""
        slot.kill()
        while slot.is_ready and slot.has_sent() and self._receive(slot, messages):
            pass
        return self._reap(slot)

    def _reap(self, slot: _Slot) -> int | None:
        process = slot.process
        self._tell_watchdog(slot)
        slot.connection.close()
        slot.process = slot.connection = None
        slot.is_ready = False
        slot.is_usable = True
        # A process that is stuck in a driver outlasts even SIGKILL.
        process.join(EXIT_SECONDS)
        return process.exitcode  # type: ignore[no-any-return]

    def _tell_watchdog(self, slot: _Slot) -> None:
        if self._watchdog is not None and self._watchdog.stdin is not None:
            with suppress(OSError):
                self._watchdog.stdin.write(f"{slot.process.pid} {slot.tag}\n".encode())


def _limit_stalls(connection: Any) -> None:
    """Make a read or write that gets nowhere raise OSError. Outside Windows, a duplex pipe is a socket."""
    if sys.platform != "win32":
        with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as duplicate:
            # A default timeout for sockets would otherwise make the shared descriptor non-blocking.
            duplicate.setblocking(True)
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                duplicate.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", STALL_SECONDS, 0))


def _describe_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exited with code {code}"
    name = {member.value: member.name for member in signal.Signals}.get(-code, f"signal {-code}")
    return f"was killed by {name}" + (", as happens when memory runs out" if name == "SIGKILL" else "")
