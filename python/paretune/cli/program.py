"""Any program as an objective: it gets settings as arguments, and prints JSON lines of metrics."""

import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from paretune.cli.arguments import Template
from paretune.errors import MetricError, ParetuneError

Row = dict[str, Any]

MAX_LINE_BYTES = 2**20
SHOWN_LOG_BYTES = 300
# How long output may stay silent after the program's exit, while a child of it still holds the pipe.
SILENCE_SECONDS = 0.5
# How long a stopped program gets to save its work before it is killed.
GRACE_SECONDS = 5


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
        with (logs / "stderr.log").open("wb") as errors:
            process = subprocess.Popen(
                command,
                executable=self._locate(command[0]),
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        try:
            result = yield from self._steps(_rows(process, logs / "stdout.log"))
            status = process.wait()
        finally:
            _end(process)
        if status:
            ending = f"exited with code {status}" if status > 0 else f"was killed by signal {-status}"
            raise CommandError(f"the command {ending}{_last_words(logs / 'stderr.log')}; see {logs}")
        if not result:
            example = json.dumps(dict.fromkeys(self.metrics, 0.5))
            last_words = _last_words(logs / "stdout.log")
            raise MetricError(f"the command printed no JSON line such as {example}{last_words}; see {logs}")
        return result

    def _locate(self, name: str) -> str | None:
        found = shutil.which(name if Path(name).name == name else self.folder / name)
        return found and os.fspath(found)

    def _steps(self, rows: Iterator[Row]) -> Generator[Row, None, Row]:
        """Yield the rows with metrics, and return the last step with all that was printed only once."""
        counts: Counter[str] = Counter()
        latest: Row = {}
        step: Row = {}
        unreported: list[Row] = []
        may_report = self.is_judged
        for row in rows:
            counts.update(row.keys())
            latest |= row
            if row.keys().isdisjoint(self.metrics):
                continue
            # A step may take several lines, until a metric comes again.
            step = step | row if step.keys().isdisjoint(row.keys() & self.metrics) else row
            unreported.append(row)
            if may_report:
                yield from unreported
                unreported.clear()
            may_report = True
        return {name: value for name, value in latest.items() if counts[name] == 1} | step


def _rows(process: subprocess.Popen[bytes], log: Path) -> Iterator[Row]:
    """Yield the JSON objects that a process prints, until it has exited."""
    rows: SimpleQueue[Row | None] = SimpleQueue()
    Thread(target=_copy, args=(process.stdout, log, rows), daemon=True).start()
    while True:
        has_exited = process.poll() is not None
        try:
            row = rows.get(timeout=SILENCE_SECONDS)
        except Empty:
            if has_exited:
                return
        else:
            if row is None:
                return
            yield row


def _copy(output: IO[bytes], log: Path, rows: SimpleQueue[Row | None]) -> None:
    try:
        with closing(output), log.open("wb", buffering=0) as file:
            while line := output.readline(MAX_LINE_BYTES):
                file.write(line)
                # A progress bar may have left its text before a carriage return.
                text = line.strip().rpartition(b"\r")[2].decode("utf-8-sig", "replace")
                if text.startswith("{"):
                    with suppress(ValueError, RecursionError):
                        # JSON has no NaN, so most languages print null for it.
                        rows.put({k: float("nan") if v is None else v for k, v in json.loads(text).items()})
    finally:
        rows.put(None)


def _end(process: subprocess.Popen[bytes]) -> None:
    """Ask a process that still runs, and all that it started, to end. Kill those that do not."""
    import psutil

    if process.poll() is not None:
        return
    parent = psutil.Process(process.pid)
    family = [parent, *parent.children(recursive=True)]
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.wait()


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - SHOWN_LOG_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f", after {lines[-1].strip()!r}" if lines else ""
