"""`paretune ask` and `paretune tell`: trials that any scheduler, or a person, carries out."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from paretune.arguments import whole_number
from paretune.cli.config import Config, read_config
from paretune.cli.errors import NothingLeftError
from paretune.cli.literals import named_values
from paretune.cli.output import note, show
from paretune.cli.sources import trial_numbered
from paretune.history import Trial
from paretune.study import Study
from paretune.tables import as_columns

File = Annotated[Path, Parameter(help="The TOML file, as for paretune run. It needs no command.")]


class TrialError(Exception):
    """A trial has failed elsewhere."""


def ask(file: File, /, *, count: int = 1, format: Literal["table", "json", "csv", "shell"] = "table") -> None:
    """Start or resume a trial, and print its settings. Exits with 3 if none is left.

    Example: paretune ask tune.toml --format json

    Args:
        count: How many trials, at most.
        format: JSON is a list of row objects. shell sets the PARETUNE_ variables, and "$@" to the command.
    """
    if whole_number(count, "--count", 1) > 1 and format == "shell":
        raise ValueError("--format shell describes one trial; drop --count")
    config = read_config(file)
    limits = {key: config.run[key] for key in ("trials", "budget", "workers") if key in config.run}
    with config.dry_run() as dry_run:
        dry_run.plan(**limits)
        template = config.template(dry_run)
    study = config.open_study()
    study.plan(**limits)
    trials: list[Trial] = []
    while len(trials) < count and (trial := study.ask_within_plan()) is not None:
        trials.append(trial)
    if not trials:
        raise NothingLeftError("no trial is left to hand out")
    if format == "shell":
        from paretune.cli.program import variables_of

        for name, value in variables_of(trials[0]).items():
            print(f"export {name}={shlex.quote(value)}")
        print(f"set -- {shlex.join(template.filled(trials[0]))}")
        return
    fields = ["start_step"] if trials[0].resumable else []
    if format != "table":
        fields += ["seed", "directory"]
    rows = [
        {"trial.number" if "number" in study.space else "number": trial.number}
        | {name: trial.params.get(name) for name in study.space}
        | {f"trial.{field}": _plain(getattr(trial, field)) for field in fields}
        for trial in trials
    ]
    show(as_columns(rows), format)


def tell(
    file: File,
    trial: int,
    /,
    *metrics: str,
    step: float | None = None,
    log: Path | None = None,
    failed: str | None = None,
) -> None:
    """Record the result of a trial from paretune ask, or one of its steps.

    Example: paretune tell tune.toml 7 accuracy=0.93 latency=12.5

    Args:
        trial: Its number.
        metrics: As NAME=VALUE. They complete its last step.
        step: Records a step, and prints continue, pause or stop. After pause or stop, tell no more.
        log: Takes the metrics from a program's output or its metrics file, as paretune run would.
        failed: Records that it failed, for this reason.
    """
    if failed is not None and (metrics or log or step is not None):
        raise ValueError("--failed takes no metrics and no step")
    config = read_config(file)
    values = named_values(metrics)
    study = config.open_study(must_exist=True)
    told = trial_numbered(study, trial)
    if told.state != "running":
        raise ValueError(
            f"trial {trial} is {told.state}, and not running; paretune annotate corrects a result"
        )
    if log is not None:
        values = _logged(config, study, log) | values
    if step is None:
        study.tell(told, TrialError(failed) if failed is not None else values or None)
        note(f"trial {trial} {told.state}" + (f": {told.error}" if told.error else ""))
    elif not values:
        raise ValueError("give the step's metrics, as in loss=0.2")
    elif told.report(values, step=step):
        print("continue")
    else:
        study.tell(told)
        print("pause" if told.state == "paused" else "stop")


def _logged(config: Config, study: Study, log: Path) -> dict[str, object]:
    from paretune.cli.metrics_file import STRUCTURED, MetricsFile
    from paretune.cli.steps import StepReader

    patterns = None if log.suffix.lower() in STRUCTURED else config.patterns(study)
    reader = StepReader(study.goal.required, config.study.get("step"), study.goal.cost, patterns)
    for _ in reader.read([MetricsFile(log.resolve(strict=True)).finish()]):
        pass
    if reader.unreadable:
        raise ValueError(f"the last metrics in {log} cannot be read from {reader.unreadable!r}")
    if not reader.result:
        raise ValueError(f"{log} holds none of the metrics {list(study.goal.required)}")
    return reader.result


def _plain(value: object) -> object:
    return str(value) if isinstance(value, Path) else value
