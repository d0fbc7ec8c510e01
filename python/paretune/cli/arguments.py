"""A trial's settings as the arguments of a command."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.space import Setting

TRIAL_FIELDS = ("trial.number", "trial.seed", "trial.directory", "trial.start_step")
_FIELD = re.compile(r"\{([^{}]+)\}")
# A word that is all one field, such as {lr} or --lr={lr}. Braces elsewhere may be code or JSON.
_FIELD_WORD = re.compile(r"(?:[\w.+-]+=)?\{([\w.-]+)\}")


class Template:
    """A command in which `{name}` stands for a setting. The other settings follow as `--name value`."""

    def __init__(self, command: Sequence[str], space: Mapping[str, Setting]) -> None:
        self.command, self._known = list(command), {*space, *TRIAL_FIELDS}
        for previous, word in zip(["", *command], command, strict=False):
            if (field := _FIELD_WORD.fullmatch(word)) and field[1] not in self._known:
                raise ValueError(
                    f"the command's {word} names no setting; {suggestion(field[1], self._known)}"
                )
            if word[1:-1] in space and field and space[field[1]].when and not _is_option(previous):
                raise ValueError(
                    f"{word} is sometimes absent, which would shift the command's other arguments; "
                    f"write --{field[1]}={word}"
                )
        mentioned = {name for word in command for name in _FIELD.findall(word)}
        self._appended = [name for name in space if name not in mentioned]

    def filled(self, trial: Any) -> list[str]:
        """Return a trial's command. A word with an inactive setting is left out, and so is its option."""
        values = {
            field: getattr(trial, field.removeprefix("trial.")) for field in TRIAL_FIELDS
        } | trial.params
        words: list[str] = []
        for word in self.command:
            if all(name in values for name in self._known.intersection(_FIELD.findall(word))):
                words.append(_FIELD.sub(lambda f: _text(values[f[1]]) if f[1] in values else f[0], word))
            elif _FIELD.fullmatch(word):
                words.pop()
        for name in self._appended:
            words += [f"--{name}", _text(values[name])] if name in values else []
        return words


def _is_option(word: str) -> bool:
    return word.startswith("-") and "=" not in word and "{" not in word


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    # Parsers such as argparse take -1e-05 for an option, but not -0.00001.
    if isinstance(value, float) and value < 0:
        return np.format_float_positional(value, trim="0")
    return str(value)
