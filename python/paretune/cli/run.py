"""`paretune run`: tune any program, as a TOML file describes it."""

import sys
from pathlib import Path
from typing import Any

from paretune.arguments import whole_number
from paretune.cli.config import read_config
from paretune.cli.options import FormatOption
from paretune.cli.output import Format, cell_text, note, show
from paretune.cli.sources import without_bookkeeping
from paretune.history import Trial
from paretune.study import Study

# Any time limit puts trials under a worker, whose whole process tree ends even if this process is killed.
ENDLESS_SECONDS = 1e9


def run(
    file: Path,
    /,
    *,
    trials: int | None = None,
    budget: float | None = None,
    workers: int | None = None,
    timeout: float | None = None,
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
    allow_repeats, remove_files.

    Args:
        file: The TOML file. The study and each trial's logs are stored beside it.
        trials: The study's total, instead of the file's.
        budget: The study's total cost, instead of the file's.
        workers: How many trials run at once, instead of the file's.
        timeout: Seconds after which no further trial starts, instead of the file's.
        remove_files: Delete the files and logs of the trials that are off the front, as the search goes.
    """
    from paretune.cli.arguments import Template
    from paretune.cli.program import Program

    config = read_config(file)
    overrides = {"trials": trials, "budget": budget, "workers": workers, "timeout": timeout}
    options: dict[str, Any] = config.run | {
        key: value for key, value in overrides.items() if value is not None
    }
    options.setdefault("trial_timeout", ENDLESS_SECONDS)
    try:
        # A rehearsal in memory, so that a faulty file leaves no study behind that it no longer fits.
        rehearsal = _study(config.study | {"storage": None}, config.enqueue)
        template = Template(config.command, rehearsal.space)
        step = config.study.get("step")
        program = Program(template, config.folder, rehearsal.goal, step, "stopper" in config.study)
        if options.keys().isdisjoint({"trials", "budget", "timeout"}):
            raise ValueError("give trials, budget or timeout; otherwise the search would never end")
        whole_number(options.get("trials", 0), "trials", 0)
        without_trials: dict[str, Any] = options | {"trials": 0}
        rehearsal.optimize(program, **without_trials, progress=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{file}: {error}") from None
    study = _study(config.study, config.enqueue)
    callbacks = [] if sys.stderr.isatty() else [_log]
    if remove_files or config.remove_files:
        callbacks.append(_remove_files)
    study.optimize(program, **options, callbacks=callbacks)
    conclude(study, format)


def conclude(study: Study, form: Format) -> None:
    """Print a search's front, and its summary as a remark."""
    show(without_bookkeeping(study, study.table(study.front)), form)
    note(f"\n{study.summary()}" + "\nEvery setting has been tried." * study.exhausted)


def _study(arguments: dict[str, Any], enqueue: list[Any]) -> Study:
    study = Study(**arguments)
    for params in enqueue:
        study.enqueue(params)
    return study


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
