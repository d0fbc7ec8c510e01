"""tune.toml: checked, and turned into the arguments of a study."""

import inspect
import shlex
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from paretune import samplers, stoppers
from paretune.arguments import flag, suggestion
from paretune.connection_strings import is_server
from paretune.space import Choice, Float, Int, Ordinal, Setting

STUDY_KEYS = (
    "minimize",
    "maximize",
    "at_most",
    "at_least",
    "storage",
    "name",
    "seed",
    "allow_repeats",
    "keep_stopped",
    "step",
    "resumable",
    "cost",
)
RUN_KEYS = ("trials", "budget", "workers", "gpus", "timeout", "trial_timeout")
KEYS = ("command", "space", "sampler", "stopper", "enqueue", "remove_files", *STUDY_KEYS, *RUN_KEYS)
SETTINGS: dict[str, Callable[..., Setting]] = {
    "float": Float,
    "int": Int,
    "ordinal": Ordinal,
    "choice": Choice,
}
SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


@dataclass(frozen=True)
class Config:
    """What a file asks for. Its paths count from `folder`."""

    folder: Path
    command: list[str]
    #: The arguments of `Study`, and those of its `optimize`.
    study: dict[str, Any]
    run: dict[str, Any]
    enqueue: list[Any]
    remove_files: bool


def read_config(path: Path) -> Config:
    """Read a file. Errors name it, and the key at fault."""
    try:
        return _config(path.expanduser().absolute(), tomllib.loads(path.expanduser().read_text("utf-8-sig")))
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it so") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None


def _config(path: Path, given: dict[str, Any]) -> Config:
    _refuse_unknown(given, KEYS)
    if not isinstance(space := given.get("space"), dict):
        raise ValueError("there is no [space] table; see paretune run --help")
    study = {key: given[key] for key in STUDY_KEYS if key in given}
    study["space"] = {name: read_setting(name, described) for name, described in space.items()}
    storage = study.get("storage", f"{path.stem}.db")
    if not isinstance(storage, str):
        raise TypeError(f"storage must be a file's name or a URL, not {storage!r}")
    study["storage"] = storage if is_server(storage) else path.parent / Path(storage).expanduser()
    for key, module, base in (
        ("sampler", samplers, samplers.Sampler),
        ("stopper", stoppers, stoppers.Stopper),
    ):
        if key in given:
            study[key] = build(module, base, given[key], key)
    enqueue = given.get("enqueue", [])
    run = {key: given[key] for key in RUN_KEYS if key in given}
    command = _command(given.get("command"))
    remove_files = flag(given.get("remove_files", False), "remove_files")
    listed = enqueue if isinstance(enqueue, list) else [enqueue]
    return Config(path.parent, command, study, run, listed, remove_files)


def build(module: ModuleType, base: type, described: Any, key: str) -> Any:
    """Return a sampler or a stopper from its name, or from a table with its `type` and arguments."""
    kinds = {
        name: kind
        for name in module.__all__
        if inspect.isclass(kind := getattr(module, name)) and issubclass(kind, base) and kind is not base
    }
    return _made(kinds, described if isinstance(described, dict) else {"type": described}, key)


def _made(kinds: Mapping[str, Callable[..., Any]], described: dict[str, Any], key: str) -> Any:
    arguments = dict(described)
    try:
        if (name := arguments.pop("type", None)) is None:
            raise ValueError(f"give its type, one of {', '.join(map(repr, kinds))}")
        kind = next((kind for known, kind in kinds.items() if known.casefold() == str(name).casefold()), None)
        if kind is None:
            raise ValueError(f"there is no type {name!r}; {suggestion(name, kinds)}")
        parameters = inspect.signature(kind).parameters
        _refuse_unknown(arguments, parameters)
        for needed, parameter in parameters.items():
            if parameter.default is parameter.empty and needed not in arguments:
                raise ValueError(f"the key {needed!r} is missing")
        return kind(**arguments)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{key}: {error}") from None


def read_setting(name: str, described: Any) -> Setting:
    """Return the setting that a table in [space] describes."""
    if name in KEYS and not (isinstance(described, dict) and "type" in described):
        raise ValueError(f"{name!r} is read as a setting, since it follows [space]; move it above that line")
    if not isinstance(described, dict):
        raise ValueError(
            f'space.{name} must be a table such as {{ type = "float", low = 0, high = 1 }} or '
            f'{{ type = "choice", values = ["a", "b"] }}, not {described!r}'
        )
    if "type" not in described:
        if described and all(isinstance(value, dict) for value in described.values()):
            raise ValueError(f'a name with a dot needs quotes, as in "{name}.{next(iter(described))}"')
        _refuse_unknown(
            described, ("type", "low", "high", "log", "step", "values", "when"), f"space.{name}: "
        )
    if isinstance(when := described.get("when"), dict):
        spans = {parent: wanted for parent, wanted in when.items() if isinstance(wanted, dict)}
        ranges = {
            p: _made(SETTINGS, {"type": "float", **span}, f"space.{name}.when.{p}")
            for p, span in spans.items()
        }
        described = described | {"when": when | ranges}
    setting: Setting = _made(SETTINGS, described, f"space.{name}")
    return setting


def _command(given: Any) -> list[str]:
    if isinstance(given, str):
        given = shlex.split(given)
        for operator in SHELL_OPERATORS.intersection(given):
            raise ValueError(
                f"the command runs without a shell, so {operator!r} would not work; use a script"
            )
    if not given or not isinstance(given, list) or not all(type(word) in (str, int, float) for word in given):
        raise ValueError('command must be a list such as ["python", "train.py"]')
    return list(map(str, given))


def _refuse_unknown(given: Mapping[str, Any], known: Collection[str], where: str = "") -> None:
    for key in given:
        if key not in known:
            raise ValueError(f"{where}unknown key {key!r}; {suggestion(key, known)}")
