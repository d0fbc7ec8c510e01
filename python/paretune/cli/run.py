"""`paretune run`: tune any program, as a TOML file describes it."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paretune.arguments import whole_number
from paretune.cli.config import Config, read_config
from paretune.cli.options import FormatOption
from paretune.cli.output import Format, cell_text, note, show
from paretune.cli.sources import without_bookkeeping
from paretune.history import Trial
from paretune.study import Study

if TYPE_CHECKING:
    from paretune.cli.program import Program

# Any time limit puts trials under a worker, whose whole process tree ends even if this process is killed.
ENDLESS_SECONDS = 1e9
# The options that end a search.
LIMITS = ("trials", "budget", "timeout")


def run(
    file: Path,
    /,
    *,
    trials: int | None = None,
    budget: float | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    once: bool = False,
    remove_files: bool = False,
    format: FormatOption = "table",
) -> None:
    """Tune any program, as a TOML file describes it. Run it again to resume.

    The program gets each setting as --name value. It prints a JSON line such as
    {"accuracy": 0.9, "latency": 12}, once or after each epoch. The file reads:

        command = ["python", "train.py"]
        maximize = "accuracy"
        minimize = "latency"
        trials = 100

        [space]
        lr = { type = "float", low = 1e-5, high = 0.1, log = true }
        width = { type = "int", low = 32, high = 512 }
        optimizer = { type = "choice", values = ["sgd", "adam"] }

    Further keys: budget, cost, workers, gpus, timeout, trial_timeout, at_most,
    at_least, sampler, stopper, step, resumable, enqueue, storage, name, seed,
    allow_repeats, arguments, pattern, metrics_file, slurm, remove_files,
    require, baseline, candidates, reruns, learn_from, preset, keep_stopped.

    Args:
        file: The TOML file. The study and each trial's logs are stored beside it.
        trials: The study's total, instead of the file's.
        budget: The study's total cost, instead of the file's.
        workers: How many trials run at once, instead of the file's.
        timeout: Seconds after which no further trial starts, instead of the file's.
        once: Run one trial, here, until it ends or pauses. It is meant for the tasks of an array job.
        remove_files: Delete the files and logs of the trials that are off the front, as the search goes.
    """
    config = read_config(file)
    overrides = {"trials": trials, "budget": budget, "workers": 1 if once else workers, "timeout": timeout}
    options: dict[str, Any] = {"trial_timeout": ENDLESS_SECONDS, "once": once} | config.run
    options |= {key: value for key, value in overrides.items() if value is not None}
    with config.dry_run() as dry_run:
        # An array job's task is already where its trial should run.
        if config.slurm is not None and not once:
            from paretune.integrations.slurm import SlurmExecutor

            options["executor"] = SlurmExecutor(**config.slurm)
        is_alone = options.get("workers", 1) == 1 and not (once or options.keys() & {"gpus", "executor"})
        program = _program(config, dry_run, is_alone)
        if not once and options.keys().isdisjoint(LIMITS):
            raise ValueError("give trials, budget or timeout; otherwise the search would never end")
        whole_number(options.get("trials", 0), "trials", 0)
        without_trials: dict[str, Any] = options | {"trials": 0}
        dry_run.optimize(program, **without_trials, progress=False)
    study = config.open_study()
    callbacks = [] if sys.stderr.isatty() else [_log]
    if remove_files or config.remove_files:
        callbacks.append(_remove_files)
    study.optimize(program, **options, callbacks=callbacks)
    if config.reruns and not once and len(study.front) and _is_over(study, options):
        kept = {key: value for key, value in options.items() if key not in LIMITS}
        study.rerun_finalists(program, trials=config.reruns, **kept, callbacks=callbacks)
    print_outcome(study, format)


def print_outcome(study: Study, form: Format) -> None:
    """Print a search's front, and its summary as a remark."""
    show(without_bookkeeping(study, study.table(study.front)), form)
    note(f"\n{study.summary()}")
    if study.exhausted:
        note("Every setting has been tried.")


def _program(config: Config, study: Study, is_alone: bool) -> "Program":
    from paretune.cli.metrics_file import STRUCTURED
    from paretune.cli.program import Program

    if not config.command:
        raise ValueError('command must be a list such as ["python", "train.py"]')
    template = config.template(study)
    file = config.metrics_file
    if file is not None:
        template.require_known(file, "metrics_file")
        if not (is_alone or any(f"{{trial.{field}}}" in file for field in ("directory", "number", "seed"))):
            raise ValueError(
                "trials that run at once would share metrics_file; put {trial.directory} in its path"
            )
        if config.pattern is not None and file.lower().endswith(STRUCTURED):
            raise ValueError(f"{file} names its metrics itself; drop pattern")
    step = config.study.get("step")
    is_judged = "stopper" in config.study
    return Program(template, config.folder, study.goal, step, is_judged, config.patterns(study), file)


def _is_over(study: Study, options: dict[str, Any]) -> bool:
    """Tell whether the search has reached its total, if it has one, and not just this run's timeout."""
    return (
        study.exhausted
        or "timeout" not in options
        or options.keys().isdisjoint({"trials", "budget"})
        or study.columns.counted >= options.get("trials", math.inf)
        or study.spent >= options.get("budget", math.inf)
    )


def _remove_files(study: Study, trial: Trial) -> None:
    # Until a trial is complete, the logs of those that fail are all there is to go by.
    if len(study.front):
        study.remove_files()


def _log(study: Study, trial: Trial) -> None:
    values = {name: trial.metrics[name] for name in study.objectives if name in trial.metrics} | trial.params
    note(
        f"trial {trial.number} {trial.state}: "
        + ", ".join(f"{n} = {cell_text(v)}" for n, v in values.items())
    )
