"""tune.toml: checked, and turned into the arguments of a study."""

import shlex
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paretune import samplers, stoppers
from paretune.arguments import flag, whole_number
from paretune.cli.arguments import DEFAULT_STYLE, Flag, Template
from paretune.cli.declarations import build, read_flags, read_preset, read_setting, refuse_unknown
from paretune.cli.patterns import Patterns
from paretune.connection_strings import is_server
from paretune.study import Study

GOAL_KEYS = ("minimize", "maximize", "at_most", "at_least", "cost", "keep_stopped")
STUDY_KEYS = (
    *GOAL_KEYS,
    "storage",
    "name",
    "seed",
    "allow_repeats",
    "step",
    "resumable",
    "require",
    "baseline",
)
RUN_KEYS = ("trials", "budget", "workers", "gpus", "timeout", "trial_timeout")
PROGRAM_KEYS = ("command", "arguments", "pattern", "metrics_file", "slurm", "remove_files", "reruns")
KEYS = (
    "space",
    "sampler",
    "stopper",
    "enqueue",
    "candidates",
    "learn_from",
    "preset",
    *STUDY_KEYS,
    *RUN_KEYS,
    *PROGRAM_KEYS,
)
SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


@dataclass(frozen=True)
class Config:
    """What a file asks for. Its paths count from its folder."""

    path: Path
    #: The arguments of `Study`, and those of its `optimize`.
    study: dict[str, Any]
    run: dict[str, Any]
    enqueue: list[Any]
    #: Empty in a file that is only for ask and tell.
    command: list[str]
    flags: dict[str, Flag]
    arguments: Any
    pattern: Any
    metrics_file: str | None
    slurm: dict[str, Any] | None
    remove_files: bool
    reruns: int

    @property
    def folder(self) -> Path:
        return self.path.expanduser().absolute().parent

    @contextmanager
    def dry_run(self) -> Iterator[Study]:
        """Give the study in memory, so that a faulty file leaves none behind that it no longer fits."""
        try:
            yield self._study(self.study | {"storage": None, "learn_from": None})
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.path}: {error}") from None

    def open_study(self, *, must_exist: bool = False) -> Study:
        if must_exist:
            from paretune.storage import study_names

            study_names(self.study["storage"])
        return self._study(self.study)

    def template(self, study: Study) -> Template:
        return Template(self.command, study.space, self.flags, self.arguments)

    def patterns(self, study: Study) -> Patterns | None:
        step = self.study.get("step")
        names = [*study.goal.recorded, *([step] if step else [])]
        return None if self.pattern is None else Patterns(self.pattern, names, step)

    def _study(self, arguments: dict[str, Any]) -> Study:
        study = Study(**arguments)
        for params in self.enqueue:
            study.enqueue(params)
        return study


def read_config(path: Path) -> Config:
    """Read a file. Errors name it, and the key at fault."""
    try:
        return _config(path, tomllib.loads(path.expanduser().read_text("utf-8-sig")))
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it so") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None


def _config(path: Path, given: dict[str, Any]) -> Config:
    refuse_unknown(given, KEYS)
    if not isinstance(space := given.setdefault("space", {} if "preset" in given else None), dict):
        raise ValueError("there is no [space] table; see paretune run --help")
    for name, described in space.items():
        if name in KEYS and not (isinstance(described, dict) and "type" in described):
            raise ValueError(
                f"{name!r} is read as a setting, since it follows [space]; move it above that line"
            )
    if not isinstance(given.get("slurm", {}), dict):
        raise TypeError('slurm must be a table such as { partition = "gpu" }')
    if not isinstance(given.get("metrics_file", ""), str):
        raise TypeError('metrics_file must be a path such as "{trial.directory}/metrics.csv"')
    enqueue = given.get("enqueue", [])
    return Config(
        path=path,
        study=_study_arguments(path.expanduser().absolute(), given),
        run={key: given[key] for key in RUN_KEYS if key in given},
        enqueue=enqueue if isinstance(enqueue, list) else [enqueue],
        command=_command(given["command"]) if "command" in given else [],
        flags=read_flags(space),
        arguments=given.get("arguments", DEFAULT_STYLE),
        pattern=given.get("pattern"),
        metrics_file=given.get("metrics_file"),
        slurm=given.get("slurm"),
        remove_files=flag(given.get("remove_files", False), "remove_files"),
        reruns=whole_number(given.get("reruns", 0), "reruns", 0),
    )


def _study_arguments(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    study = {key: given[key] for key in STUDY_KEYS if key in given}
    study["space"] = {name: read_setting(name, described) for name, described in given["space"].items()}
    study["storage"] = _located(study.get("storage", f"{path.stem}.db"), path.parent, "storage")
    if "preset" in given:
        study["space"] = read_preset(given["preset"]) | study["space"]
    if "learn_from" in given:
        sources = given["learn_from"] if isinstance(given["learn_from"], list) else [given["learn_from"]]
        study["learn_from"] = [_located(source, path.parent, "learn_from") for source in sources]
    if "candidates" in given:
        study["candidates"] = _located(given["candidates"], path.parent, "candidates")
    if "sampler" in given:
        study["sampler"] = build(samplers, samplers.Sampler, given["sampler"], "sampler")
    if "stopper" in given:
        study["stopper"] = build(stoppers, stoppers.Stopper, given["stopper"], "stopper")
    return study


def _located(place: Any, folder: Path, key: str) -> str | Path:
    if not isinstance(place, str):
        raise TypeError(f"{key} must be a file's name or a URL, not {place!r}")
    return place if is_server(place) else folder / Path(place).expanduser()


def _command(given: Any) -> list[str]:
    if isinstance(given, str):
        given = shlex.split(given)
        if operator := next((word for word in given if word in SHELL_OPERATORS), None):
            raise ValueError(
                f"the command runs without a shell, so {operator!r} would not work; use a script"
            )
    if not given or not isinstance(given, list) or not all(type(word) in (str, int, float) for word in given):
        raise ValueError('command must be a list such as ["python", "train.py"]')
    return list(map(str, given))
