"""One local worker process, as its study sees it: starting it, talking to it, and killing it."""

import math
import multiprocessing
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from typing import Any

from loky.backend import get_context

from paretune.errors import WorkerError
from paretune.execution import watchdog
from paretune.execution.worker import serve

# How long a worker gets to run its exit handlers.
EXIT_SECONDS = 5.0
# How long a worker may stall in the middle of a message before it counts as dead.
STALL_SECONDS = 60


class WatchdogProcess:
    """The process that kills the workers if the study's own is killed. It starts with the first of them."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is None:
            command = [sys.executable, "-P", watchdog.__file__]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
            )

    def toggle(self, pid: int, tag: str) -> None:
        """Have it watch a worker, or at the second call forget that worker."""
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError):
                self._process.stdin.write(f"{pid} {tag}\n".encode())

    def close(self) -> None:
        """Have it kill the workers that it still watches, and end."""
        process = self._process
        self._process = None
        if process is not None:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(b"\n", EXIT_SECONDS)


class WorkerSlot:
    """The place of one worker. It is empty from its worker's death until a trial needs it."""

    def __init__(self, environment: dict[str, str], has_gpus: bool, watcher: WatchdogProcess) -> None:
        self._environment = environment
        self._has_gpus = has_gpus
        self._watchdog = watcher
        # Marks the environment of the worker and of all that it starts.
        self._tag = ""
        self.process: Any = None
        self.connection: Any = None
        self.is_ready = False
        self.is_usable = True
        #: The trial that it has been given, and that trial as bytes.
        self.number: int | None = None
        self.packed = b""
        #: The trial's own time at its last report, and when its time is up unless it waits for the study.
        self.seconds = 0.0
        self.deadline = math.inf
        self.failed_starts = 0

    def launch(self) -> None:
        """Start a worker. loky does that without running the program's main module again."""
        try:
            self._watchdog.start()
            ours, theirs = multiprocessing.Pipe()
            _limit_stalls(ours)
            self._tag = watchdog.new_tag()
            environment = self._environment | {self._tag: "1"}
            with theirs:
                arguments = (theirs, multiprocessing.get_start_method(allow_none=True), self._has_gpus)
                process = get_context("loky").Process(
                    target=serve, args=arguments, name="paretune", env=environment
                )
                process.start()
        # A daemonic process that starts another fails an assertion.
        except (OSError, AssertionError) as error:
            raise WorkerError(f"a worker process cannot start: {error}; use fewer workers, or one") from error
        self.process = process
        self.connection = ours
        self._watchdog.toggle(process.pid, self._tag)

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
        watchdog.kill_tree(self.process.pid, self._tag)

    def reap(self) -> int | None:
        """Empty the slot of a worker that has ended or was killed, and return its exit code."""
        process = self.process
        self._watchdog.toggle(process.pid, self._tag)
        self.connection.close()
        self.process = self.connection = None
        self.is_ready = False
        self.is_usable = True
        # A process that is stuck in a driver outlasts even SIGKILL.
        process.join(EXIT_SECONDS)
        return process.exitcode  # type: ignore[no-any-return]


def _limit_stalls(connection: Any) -> None:
    """Make a read or write that gets nowhere raise OSError. Outside Windows, a duplex pipe is a socket."""
    if sys.platform != "win32":
        with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as duplicate:
            # A default timeout for sockets would otherwise make the shared descriptor non-blocking.
            duplicate.setblocking(True)
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                duplicate.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", STALL_SECONDS, 0))


def describe_exit(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exited with code {code}"
    name = {member.value: member.name for member in signal.Signals}.get(-code, f"signal {-code}")
    return f"was killed by {name}" + (", as happens when memory runs out" if name == "SIGKILL" else "")
