"""The commands that correct a stored study."""

import re
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from paretune.cli.config import read_config
from paretune.cli.declarations import read_setting
from paretune.cli.literals import named_values, value_of
from paretune.cli.options import Names, StudyName, StudySource, split_names
from paretune.cli.output import note as remark
from paretune.cli.sources import is_config, load_study, locate, trial_numbered
from paretune.study import Study

Yes = Annotated[bool, Parameter(alias="-y", help="Do not ask first.")]
_RANGE = re.compile(r"([0-9]+)(?:-([0-9]+))?")


def discard(source: StudySource, /, *trials: str, name: StudyName = None) -> None:
    """Make trials count nowhere. They stay in the study.

    Example: paretune discard tune.db 3 10-19

    Args:
        trials: Their numbers, or ranges of them.
    """
    if not trials:
        raise ValueError("name the trials to discard, as in 3 10-19")
    with load_study(source, name) as study:
        numbers = _numbers(trials, study)
        study.discard(numbers)
    remark(f"{_count(len(numbers))} discarded")


def retry(source: StudySource, /, *trials: str, name: StudyName = None) -> None:
    """Have failed or stopped trials run anew, in the next search.

    Args:
        trials: Their numbers, or ranges of them. By default, all that have failed.
    """
    with load_study(source, name) as study:
        count = study.retry(_numbers(trials, study) if trials else None)
    remark(f"{_count(count)} will run again")


def note(source: StudySource, text: str, /, *, trial: int | None = None, name: StudyName = None) -> None:
    """Keep a remark on a study or on a trial.

    Args:
        text: The remark.
        trial: The number of the trial that it is about.
    """
    with load_study(source, name) as study:
        study.add_note(text, trial)


def annotate(source: StudySource, trial: int, /, *metrics: str, name: StudyName = None) -> None:
    """Add metrics to a finished trial, or correct some.

    Example: paretune annotate tune.db 7 memory=512 chip=A100

    Args:
        trial: Its number.
        metrics: As NAME=VALUE.
    """
    if not metrics:
        raise ValueError("give the metrics, as in memory=512")
    with load_study(source, name) as study:
        study.annotate(trial, named_values(metrics))


def add_setting(
    source: StudySource,
    setting: str,
    /,
    description: str | None = None,
    *,
    value: Annotated[str, Parameter(allow_leading_hyphen=True)],
    name: StudyName = None,
) -> None:
    """Search one more setting from now on.

    Example: paretune add-setting tune.toml dropout --value 0

    Args:
        setting: Its name.
        description: As in a TOML file: '{ type = "float", low = 0, high = 0.5 }'. By default, what the
            source's [space] says.
        value: The one that the trials so far were run with.
    """
    if description is not None:
        described = read_setting(setting, _toml_table(description))
    elif not is_config(source):
        raise ValueError(f"""describe {setting!r}, as in '{{ type = "float", low = 0, high = 0.5 }}\'""")
    elif (described := read_config(Path(source)).study["space"].get(setting)) is None:
        raise ValueError(f"{source} has no setting {setting!r}; add it to [space] first")
    # A choice may be text that looks like a number.
    is_text = value in getattr(described, "values", ())
    with load_study(source, name) as study:
        study.add_setting(setting, described, value if is_text else value_of(value))


def add_objective(
    source: StudySource, /, *, minimize: Names = None, maximize: Names = None, name: StudyName = None
) -> None:
    """Make metrics that every complete trial has recorded into objectives.

    Args:
        minimize: Metrics in which lower is better.
        maximize: Metrics in which higher is better.
    """
    if not (minimize or maximize):
        raise ValueError("name the metric, as in --minimize memory")
    with load_study(source, name) as study:
        study.add_objective(minimize=split_names(minimize), maximize=split_names(maximize))


def copy(source: StudySource, target: str, /, *, name: StudyName = None, new_name: str | None = None) -> None:
    """Save a study as a new one, with copies of its trials' files.

    Args:
        target: The .db file or URL to copy it into, which may be its own.
        new_name: The copy's name. By default, the study's.
    """
    if is_config(target):
        raise ValueError(f"the target must be a .db file or a URL, not {target}")
    with load_study(source, name) as study:
        study.copy(target, new_name or study.name)


def rename(source: StudySource, new_name: str, /, *, name: StudyName = None) -> None:
    """Give a study another name. Its trials' files move with it.

    Args:
        new_name: The name that it gets.
    """
    from paretune.storage import rename_study

    rename_study(*locate(source, name), new_name)
    if is_config(source):
        remark(f"set name in {source} to {new_name!r} to go on with this study")


def delete(source: StudySource, /, *, name: StudyName = None, yes: Yes = False) -> None:
    """Remove a study and its trials' files for good."""
    from paretune.storage import delete_study, study_names

    storage, name = locate(source, name)
    if name is None and not is_config(source) and len(names := study_names(storage)) > 1:
        raise ValueError(f"{source} holds the studies {', '.join(map(repr, names))}; choose one with --name")
    with Study.load(storage, name) as study:
        _confirm(f"delete the study {study.name!r}, its {_count(len(study.trials))} and their files", yes)
    delete_study(storage, study.name)
    remark(f"the study {study.name!r} is deleted")


def remove_files(source: StudySource, /, *, name: StudyName = None, yes: Yes = False) -> None:
    """Delete the directories of the finished trials that are off the front."""
    with load_study(source, name) as study:
        _confirm(f"delete the files of all finished trials but the {len(study.front):,} on the front", yes)
        remark(f"the files of {_count(study.remove_files())} are deleted")


def _confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise ValueError(f"this would {action}; pass --yes to do that")
    print(f"This will {action}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ValueError("nothing was deleted")


def _numbers(words: tuple[str, ...], study: Study) -> list[int]:
    numbers: set[int] = set()
    for word in ",".join(words).split(","):
        if not (found := _RANGE.fullmatch(word.strip())) or int(found[1]) > int(found[2] or found[1]):
            raise ValueError(f"trials are numbers or ranges, as in 3 or 10-19, not {word!r}")
        last = trial_numbered(study, int(found[2] or found[1]))
        numbers.update(range(int(found[1]), last.number + 1))
    return sorted(numbers)


def _toml_table(text: str) -> Any:
    try:
        return tomllib.loads(f"table = {text}")["table"]
    except tomllib.TOMLDecodeError:
        raise ValueError(
            f'a setting is described as in {{ type = "float", low = 0, high = 0.5 }}, not {text}'
        ) from None


def _count(trials: int) -> str:
    return "1 trial" if trials == 1 else f"{trials:,} trials"
