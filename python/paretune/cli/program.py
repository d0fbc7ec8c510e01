"""Any program as an objective: it gets settings as arguments, and prints lines of metrics."""

import json
import os
import re
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from paretune.cli.arguments import Template
from paretune.cli.curve import Curve
from paretune.cli.metrics_file import MetricsFile
from paretune.cli.patterns import Patterns
from paretune.cli.process import Process
from paretune.cli.steps import Row, StepReader
from paretune.errors import MetricError, ParetuneError
from paretune.execution.sigterm import TERMINATED, grace_seconds, guard
from paretune.execution.work import WorkerTrial
from paretune.history import Goal, Trial

SHOWN_LOG_BYTES = 300
# A SIGTERM that is sent to every process may end the program this long before it reaches this one.
SIGNAL_SECONDS = 0.05
_NOT_FINITE = re.compile(r"\b(nan|inf|infinity)\b", re.IGNORECASE)


class CommandError(ParetuneError):
    """The user's program failed."""


@dataclass(frozen=True)
class Program:
    """An objective that runs a command in `folder`, and reports each line with one of the goal's metrics."""

    template: Template
    folder: Path
    goal: Goal
    #: The metric that holds the step, if any.
    step: str | None
    #: Whether a stopper waits for the first line. Otherwise a single line is just a result, and no curve.
    is_judged: bool
    patterns: Patterns | None
    #: Where the metrics are, if not on standard output. It may hold fields, as the command does.
    metrics_file: str | None

    def __post_init__(self) -> None:
        name = self.template.command[0]
        if "{" not in name and not self._locate(name):
            raise ValueError(f"the command's program {name!r} is not found, or is not executable")

    def __call__(self, trial: WorkerTrial) -> Row | None:
        guard.can_save = True
        command = self.template.filled(trial)
        logs = trial.directory
        (logs / "command.json").write_text(json.dumps(command))
        environment = os.environ | variables_of(trial) | {"PYTHONUNBUFFERED": "1"}
        reader = StepReader(self.goal.required, self.step, self.goal.cost, self.patterns)
        source = logs / "stdout.log"
        file = None
        if self.metrics_file is not None:
            source = self.folder / self.template.filled_word(self.metrics_file, trial)
            file = MetricsFile(source)
            file.skip(is_resumed=trial.start_step > 0)
        with closing(Process(command, self._locate(command[0]), self.folder, environment, logs)) as process:
            chunks = process.chunks() if file is None else _chunks_of(file, process)
            if not self._report(trial, process, reader.read(chunks)):
                if trial.resumable and reader.unreadable and not process.wait():
                    # It may have run to its end, and the step before would then pass for its result.
                    self._result(reader, source)
                return None
            status = process.wait()
            if status in TERMINATED and not guard.was_signalled():
                signal.raise_signal(signal.SIGTERM)
            if status or trial.resumable:
                time.sleep(SIGNAL_SECONDS)
        if guard.was_signalled():
            raise CommandError("the command was pre-empted")
        if status:
            ending = f"exited with code {status}" if status > 0 else f"was killed by signal {-status}"
            raise CommandError(f"the command {ending}{_last_line(logs / 'stderr.log')}; see {logs}")
        has_nothing_left = trial.start_step and not (reader.result or reader.unreadable)
        return None if has_nothing_left else self._result(reader, source)

    def _report(self, trial: WorkerTrial, process: Process, lines: Iterator[Row]) -> bool:
        """Report the program's steps, and tell whether it was allowed to run to its end."""
        curve = None
        if trial.resumable or self.step is not None:
            curve = Curve(self.goal.required, self.step, trial.start_step, trial.metrics)
        elif not self.is_judged:
            first_two = list(islice(lines, 2))
            lines = chain(first_two, lines) if len(first_two) == 2 else lines
        may_continue = True
        for line in lines:
            report = (
                (line, None)
                if curve is None
                else curve.place(line, not may_continue or guard.was_signalled())
            )
            if report is not None and not may_continue:
                # Its checkpoint holds the steps that it has taken since the verdict, so its curve must too.
                trial.report_late(*report)
            elif report is not None and not trial.report(report[0], step=report[1]):
                may_continue = False
                if not trial.resumable:
                    break
                process.terminate(grace_seconds())
            process.note_activity()
        return may_continue

    def _result(self, reader: StepReader, source: Path) -> Row:
        wanted = f"JSON line such as {json.dumps(dict.fromkeys(self.goal.required, 0.5))}"
        if self.patterns is not None or self.metrics_file is not None:
            wanted = f"line with a number for {' or '.join(map(repr, self.goal.required))}"
        # A MetricError can end the search, which is right for a wrong format, but not for a diverged trial.
        if reader.unreadable and (reader.result or _NOT_FINITE.search(reader.unreadable)):
            raise CommandError(
                f"the command's last metrics cannot be read from {reader.unreadable!r}; "
                f"they must be one {wanted}; see {source}"
            )
        if reader.result:
            return reader.result
        if not source.exists():
            raise MetricError(f"the command did not write its metrics file {source}")
        verb = "printed" if self.metrics_file is None else "wrote"
        hint = "; for other text, set pattern" if self.patterns is None and self.metrics_file is None else ""
        raise MetricError(f"the command {verb} no {wanted}{_last_line(source)}{hint}; see {source}")

    def _locate(self, name: str) -> str | None:
        found = shutil.which(name if Path(name).name == name else self.folder / name)
        return found and os.fspath(found)


def _chunks_of(file: MetricsFile, process: Process) -> Iterator[bytes]:
    for _ in process.chunks():
        yield file.poll()
    process.wait()
    yield file.finish()


def variables_of(trial: Trial | WorkerTrial) -> dict[str, str]:
    """Return the environment variables that tell a program of its trial."""
    return {
        "PARETUNE_TRIAL": str(trial.number),
        "PARETUNE_SEED": str(trial.seed),
        "PARETUNE_DIRECTORY": str(trial.directory),
        "PARETUNE_START_STEP": str(trial.start_step),
        "PARETUNE_PARAMS": json.dumps(trial.params, default=str),
    }


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - SHOWN_LOG_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f", after {lines[-1].strip()!r}" if lines else ""
