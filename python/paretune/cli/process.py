"""A running command: its output, its logs, and its end."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Thread
from time import monotonic

from paretune.execution.sigterm import grace_seconds, guard
from paretune.execution.watchdog import kill_tree, new_tag, wait_for_tree

CHUNK_BYTES = 2**16
MAX_UNREAD_CHUNKS = 1024
POLL_SECONDS = 0.1
# How long output may go without a step after the program's exit, while a child of it still holds the pipe.
SILENCE_SECONDS = 0.5
# How long a stopped program gets to save its work before it is killed.
STOP_SECONDS = 5


class Process:
    """A running command, whose output a thread reads and adds to the logs. SIGTERM is passed on to it."""

    def __init__(
        self, command: list[str], executable: str | None, folder: Path, variables: dict[str, str], logs: Path
    ) -> None:
        self._tag = new_tag()
        self._log = logs / "stdout.log"
        self._log.touch()
        with (logs / "stderr.log").open("ab") as errors:
            self._process = subprocess.Popen(
                command,
                executable=executable,
                cwd=folder,
                env=variables | {self._tag: "1"},
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        #: The output, and an empty chunk at its end.
        self._unread: Queue[bytes] = Queue(MAX_UNREAD_CHUNKS)
        self._is_closed = False
        self._is_logging = False
        self._last_activity = monotonic()
        self._terminator: Thread | None = None
        self._copier = Thread(target=self._copy, name="paretune-output", daemon=True)
        self._copier.start()

    def note_activity(self) -> None:
        """Count a step as a sign that whatever holds the output open is still at work."""
        self._last_activity = monotonic()

    def terminate(self, seconds: float) -> None:
        """Send SIGTERM to the command and all that it started, and kill what is left after `seconds`."""
        if self._terminator is None:
            self._terminator = Thread(target=self._end_tree, args=(seconds,), daemon=True)
            self._terminator.start()

    def wait(self) -> int:
        """Return the exit status. Only `trial_timeout` limits how long a program may run."""
        while self._is_running():
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL_SECONDS)
        return self._process.returncode

    def close(self) -> None:
        """End the command if it still runs, with all that it started."""
        self._is_closed = True
        if self._is_running():
            self.terminate(STOP_SECONDS)
        if self._terminator is not None:
            self._terminator.join()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
        self._copier.join(SILENCE_SECONDS)

    def chunks(self) -> Iterator[bytes]:
        """Yield all output, and an empty chunk whenever there has been none for a moment."""
        while self._is_running() or monotonic() < self._last_activity + SILENCE_SECONDS:
            try:
                if not (chunk := self._unread.get(timeout=POLL_SECONDS)):
                    return
            except Empty:
                chunk = b""
            yield chunk
            if self._process.poll() is None:
                self.note_activity()
        # Children that outlive the command hold the pipe. Ending them closes it, so nothing stays unread.
        self.terminate(STOP_SECONDS)
        # The bound is for a child that cannot be found. A slow disk only delays the output.
        waited = 0.0
        while waited < STOP_SECONDS:
            start = monotonic()
            try:
                if not (chunk := self._unread.get(timeout=SILENCE_SECONDS)):
                    return
            except Empty:
                chunk = b""
            is_excused = (self._is_logging and not chunk) or (
                self._terminator and self._terminator.is_alive()
            )
            waited += 0 if is_excused else monotonic() - start
            yield chunk

    def _is_running(self) -> bool:
        if guard.was_signalled():
            self.terminate(grace_seconds())
        return self._process.poll() is None

    def _end_tree(self, seconds: float) -> None:
        if guard.was_signalled():
            wait_for_tree(self._pid(), self._tag, guard.is_due_for_children)
        kill_tree(self._pid(), self._tag, seconds)

    def _pid(self) -> int | None:
        return self._process.pid if self._process.returncode is None else None

    def _copy(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            while chunk := output.read(CHUNK_BYTES):
                self._enqueue(chunk)
                self._is_logging = True
                # A full disk costs the log, but not the result.
                with suppress(OSError), self._log.open("ab") as log:
                    log.write(chunk)
                self._is_logging = False
        self._enqueue(b"")

    def _enqueue(self, chunk: bytes) -> None:
        while not self._is_closed:
            with suppress(Full):
                self._unread.put(chunk, timeout=SILENCE_SECONDS)
                return
