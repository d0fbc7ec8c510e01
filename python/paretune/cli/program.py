"""Any program as an objective: it gets settings as arguments, and prints JSON lines of metrics."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Thread
from time import monotonic
from typing import Any

from paretune.cli.arguments import Template
from paretune.cli.steps import Row, StepReader
from paretune.errors import MetricError, ParetuneError
from paretune.execution.watchdog import kill_tree, new_tag

SHOWN_LOG_BYTES = 300
CHUNK_BYTES = 2**16
MAX_UNREAD_CHUNKS = 1024
# How long output may go without a step after the program's exit, while a child of it still holds the pipe.
SILENCE_SECONDS = 0.5
# How long a stopped program gets to save its work before it is killed.
GRACE_SECONDS = 5
_NOT_FINITE = re.compile(r"\b(nan|inf|infinity)\b", re.IGNORECASE)


class CommandError(ParetuneError):
    """The user's program failed."""


@dataclass(frozen=True)
class Program:
    """An objective that runs a command in `folder`, and yields each line that holds one of `metrics`."""

    template: Template
    folder: Path
    metrics: Collection[str]
    #: Whether a stopper waits for the first line. Otherwise a single line is just a result, and no curve.
    is_judged: bool

    def __post_init__(self) -> None:
        name = self.template.command[0]
        if "{" not in name and not self._locate(name):
            raise ValueError(f"the command's program {name!r} is not found, or is not executable")

    def __call__(self, trial: Any) -> Generator[Row, None, Row]:
        command, logs = self.template.filled(trial), trial.directory
        (logs / "command.json").write_text(json.dumps(command))
        environment = os.environ | {
            "PARETUNE_TRIAL": str(trial.number),
            "PARETUNE_SEED": str(trial.seed),
            "PARETUNE_DIRECTORY": str(logs),
            "PARETUNE_PARAMS": json.dumps(trial.params, default=str),
            "PYTHONUNBUFFERED": "1",
        }
        reader = StepReader(self.metrics)
        with closing(_Process(command, self._locate(command[0]), self.folder, environment, logs)) as process:
            steps = process.steps(reader)
            if not self.is_judged and len(first_two := list(islice(steps, 2))) == 2:
                yield from first_two
            yield from steps
            status = process.wait()
        if status:
            ending = f"exited with code {status}" if status > 0 else f"was killed by signal {-status}"
            raise CommandError(f"the command {ending}{_last_words(logs / 'stderr.log')}; see {logs}")
        return self._result(reader, logs)

    def _result(self, reader: StepReader, logs: Path) -> Row:
        example = json.dumps(dict.fromkeys(self.metrics, 0.5))
        # A MetricError can end the search, which is right for a wrong format, but not for a diverged trial.
        if reader.unreadable and (reader.result or _NOT_FINITE.search(reader.unreadable)):
            raise CommandError(
                f"the command's last metrics cannot be read from {reader.unreadable!r}; "
                f"they must be numbers in one line of JSON, such as {example}; see {logs}"
            )
        if not reader.result:
            last_words = _last_words(logs / "stdout.log")
            raise MetricError(f"the command printed no JSON line such as {example}{last_words}; see {logs}")
        return reader.result

    def _locate(self, name: str) -> str | None:
        found = shutil.which(name if Path(name).name == name else self.folder / name)
        return found and os.fspath(found)


class _Process:
    """A running command, whose output a thread reads and logs."""

    def __init__(
        self, command: list[str], executable: str | None, folder: Path, variables: dict[str, str], logs: Path
    ) -> None:
        self._tag = new_tag()
        self._log = logs / "stdout.log"
        self._log.write_bytes(b"")
        with (logs / "stderr.log").open("wb") as errors:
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
        self._copier = Thread(target=self._copy, name="paretune-output", daemon=True)
        self._copier.start()

    def steps(self, reader: StepReader) -> Iterator[Row]:
        """Yield the steps of all output."""
        for step in reader.read(self._chunks()):
            yield step
            self._last_activity = monotonic()

    def wait(self) -> int:
        """Return the exit status. Only `trial_timeout` limits how long a program may run."""
        return self._process.wait()

    def close(self) -> None:
        """End the command if it still runs, with all that it started."""
        self._is_closed = True
        if self._process.poll() is None:
            kill_tree(self._process.pid, self._tag, GRACE_SECONDS)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE_SECONDS)
        self._copier.join(SILENCE_SECONDS)

    def _chunks(self) -> Iterator[bytes]:
        while self._process.poll() is None or monotonic() < self._last_activity + SILENCE_SECONDS:
            with suppress(Empty):
                if not (chunk := self._unread.get(timeout=SILENCE_SECONDS)):
                    return
                yield chunk
            if self._process.poll() is None:
                self._last_activity = monotonic()
        # Children that outlive the command hold the pipe. Ending them closes it, so nothing stays unread.
        kill_tree(None, self._tag, GRACE_SECONDS)
        # The bound is for a child that cannot be found. A slow disk only delays the output.
        waited = 0.0
        while waited < GRACE_SECONDS:
            start = monotonic()
            try:
                chunk = self._unread.get(timeout=SILENCE_SECONDS)
            except Empty:
                waited += 0 if self._is_logging else SILENCE_SECONDS
                continue
            if not chunk:
                return
            waited += monotonic() - start
            yield chunk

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


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - SHOWN_LOG_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f", after {lines[-1].strip()!r}" if lines else ""
