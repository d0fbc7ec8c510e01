"""A trial's settings as the arguments of a command."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from paretune.arguments import suggestion
from paretune.space import Setting

TRIAL_FIELDS = ("trial.number", "trial.seed", "trial.directory", "trial.start_step")
DEFAULT_STYLE = "--{name} {value}"
_FIELD = re.compile(r"\{([^{}]+)\}")
# A word that is all one field, such as {lr} or --lr={lr}. Braces elsewhere may be code or JSON.
_FIELD_WORD = re.compile(r"(?:[\w.+-]+=)?\{([\w.-]+)\}")


class Flag(NamedTuple):
    """The arguments that stand for a setting's two values. An empty one is left out."""

    true: str
    false: str


class Template:
    """A command in which `{name}` stands for a setting. The other settings follow, each as `style` says."""

    def __init__(
        self,
        command: Sequence[str],
        space: Mapping[str, Setting],
        flags: Mapping[str, Flag] | None = None,
        style: str = DEFAULT_STYLE,
    ) -> None:
        if not isinstance(style, str) or "{value}" not in style:
            raise ValueError(f'arguments must hold {{value}}, as "{{name}}={{value}}" does, not {style!r}')
        self.command = list(command)
        self._known = {*space, *TRIAL_FIELDS}
        self._flags = flags or {}
        self._style = style.split()
        for previous, word in zip(["", *command], command, strict=False):
            if (field := _FIELD_WORD.fullmatch(word)) and field[1] not in self._known:
                raise ValueError(
                    f"the command's {word} names no setting; {suggestion(field[1], self._known)}"
                )
            is_positional = word[1:-1] in space and word[1:-1] not in self._flags and not _is_option(previous)
            if field and is_positional and space[field[1]].when:
                raise ValueError(
                    f"{word} is sometimes absent, which would shift the command's other arguments; "
                    f"write --{field[1]}={word}"
                )
        mentioned = {name for word in command for name in _FIELD.findall(word)}
        self._appended = [name for name in space if name not in mentioned]

    def filled(self, trial: Any) -> list[str]:
        """Return a trial's command. A word with an inactive setting is left out, and so is its option."""
        values = _values(trial)
        words: list[str] = []
        for word in self.command:
            if (field := _FIELD.fullmatch(word)) and field[1] in self._flags:
                words += self._arguments(field[1], values)
            elif all(name in values for name in self._known.intersection(_FIELD.findall(word))):
                words.append(_filled(word, values))
            elif field:
                words.pop()
        return words + [word for name in self._appended for word in self._arguments(name, values)]

    def filled_word(self, word: str, trial: Any) -> str:
        return _filled(word, _values(trial))

    def require_known(self, word: str, key: str) -> None:
        """Refuse a field that names nothing."""
        for name in _FIELD.findall(word):
            if name not in self._known:
                raise ValueError(f"{{{name}}} in {key} names no setting; {suggestion(name, self._known)}")

    def _arguments(self, name: str, values: Mapping[str, Any]) -> list[str]:
        if name not in values:
            return []
        if name in self._flags:
            return [word] if (word := self._flags[name][not values[name]]) else []
        return [_filled(word, {"name": name, "value": values[name]}) for word in self._style]


def _values(trial: Any) -> dict[str, Any]:
    fields = {field: getattr(trial, field.removeprefix("trial.")) for field in TRIAL_FIELDS}
    return fields | dict(trial.params)


def _filled(word: str, values: Mapping[str, Any]) -> str:
    return _FIELD.sub(lambda field: _text(values[field[1]]) if field[1] in values else field[0], word)


def _is_option(word: str) -> bool:
    return word.startswith("-") and "=" not in word and "{" not in word


def _text(value: Any) -> str:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=str)
    # Parsers such as argparse take -1e-05 for an option, but not -0.00001.
    if isinstance(value, float) and value < 0:
        return np.format_float_positional(value, trim="0")
    return str(value)
