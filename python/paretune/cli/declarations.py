"""Settings, samplers and stoppers from the tables that describe them."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import ModuleType
from typing import Any

from paretune import presets
from paretune.arguments import suggestion
from paretune.cli.arguments import Flag
from paretune.space import Choice, Float, Int, Ordinal, Setting, Weight


def _flag(true: str = "", false: str = "", when: Any = None) -> Setting:
    if not (isinstance(true, str) and isinstance(false, str)):
        raise TypeError('true and false are the arguments to pass, as in false = "--no-bias"')
    return Choice([False, True], when=when)


SETTINGS: dict[str, Callable[..., Setting]] = {
    "float": Float,
    "int": Int,
    "ordinal": Ordinal,
    "choice": Choice,
    "weight": Weight,
    "flag": _flag,
}


def read_flags(space: Mapping[str, dict[str, Any]]) -> dict[str, Flag]:
    """Return the arguments of the flags among checked settings. By default, true is --name."""
    return {
        name: Flag(table.get("true", "" if "false" in table else f"--{name}"), table.get("false", ""))
        for name, table in space.items()
        if table["type"].casefold() == "flag"
    }


def read_preset(described: Any) -> presets.Preset:
    """Return a preset from its name, or from a table with its `type`, a `prefix` and what to go `without`."""
    kinds = {name: partial(_preset, name) for name in presets.NAMES}
    preset: presets.Preset = _made(
        kinds, described if isinstance(described, dict) else {"type": described}, "preset"
    )
    return preset


def _preset(name: str, prefix: str = "", without: str | Collection[str] = ()) -> Any:
    return getattr(presets, name)(prefix, **dict.fromkeys([without] if isinstance(without, str) else without))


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
        refuse_unknown(arguments, parameters)
        for needed, parameter in parameters.items():
            if parameter.default is parameter.empty and needed not in arguments:
                raise ValueError(f"the key {needed!r} is missing")
        return kind(**arguments)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{key}: {error}") from None


def read_setting(name: str, described: Any) -> Setting:
    """Return the setting that a table in [space] describes."""
    if not isinstance(described, dict):
        raise ValueError(
            f'space.{name} must be a table such as {{ type = "float", low = 0, high = 1 }} or '
            f'{{ type = "choice", values = ["a", "b"] }}, not {described!r}'
        )
    if "type" not in described:
        if described and all(isinstance(value, dict) for value in described.values()):
            raise ValueError(f'a name with a dot needs quotes, as in "{name}.{next(iter(described))}"')
        refuse_unknown(described, ("type", "low", "high", "log", "step", "values", "when"), f"space.{name}: ")
    if isinstance(when := described.get("when"), dict):
        spans = {parent: wanted for parent, wanted in when.items() if isinstance(wanted, dict)}
        ranges = {
            p: _made(SETTINGS, {"type": "float", **span}, f"space.{name}.when.{p}")
            for p, span in spans.items()
        }
        described = described | {"when": when | ranges}
    setting: Setting = _made(SETTINGS, described, f"space.{name}")
    return setting


def refuse_unknown(given: Mapping[str, Any], known: Collection[str], where: str = "") -> None:
    for key in given:
        if key not in known:
            raise ValueError(f"{where}unknown key {key!r}; {suggestion(key, known)}")
