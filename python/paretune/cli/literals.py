"""Values as they are typed on a command line."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any


def value_of(text: str) -> Any:
    """Return a number, true, false or a JSON value as such, and anything else as text."""
    for read in (json.loads, float):
        with suppress(ValueError):
            return read(text)
    return text


def named_values(words: Iterable[str]) -> dict[str, Any]:
    """Read words such as loss=0.2."""
    values = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not (name and equals):
            raise ValueError(f"metrics are given as NAME=VALUE, as in loss=0.2, not {word!r}")
        values[name] = value_of(text)
    return values
