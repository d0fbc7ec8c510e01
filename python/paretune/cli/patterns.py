"""Metrics in lines of ordinary text, such as `epoch=3 loss=0.61`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

PAIRS = "name=value"
_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:nan|inf(?:inity)?))"
_BEFORE_NAME = r"(?<![\w./@-])"
# A value goes on over a comma between digits, so that 0,61 and 1,234 are not taken for 0 and 1.
_VALUE = r"""["']?[ \t]*+[=:][ \t]*+((?:[^\s,;|)\]}]|,(?=[0-9]))++)"""
_WHOLE_NUMBER = re.compile(rf"({_NUMBER})%?\.?")


class Patterns:
    """Takes "name=value", regular expressions with named groups, or a table with one for each metric.

    `names` are the metrics that the study needs, of which `step` may also be written as in "epoch 3/10".
    """

    def __init__(self, given: Any, names: Collection[str], step: str | None) -> None:
        self._named: list[re.Pattern[str]] = []
        self._by_metric: dict[str, re.Pattern[str]] = {}
        if given == PAIRS:
            self._by_metric = {name: re.compile(_BEFORE_NAME + re.escape(name) + _VALUE) for name in names}
            if step is not None:
                self._by_metric[step] = re.compile(
                    rf"(?i){_BEFORE_NAME}{re.escape(step)}[\s=:\[]++({_NUMBER})"
                )
        elif isinstance(given, dict):
            self._by_metric = {name: _compiled(text) for name, text in given.items()}
            for name, pattern in self._by_metric.items():
                if pattern.groups != 1:
                    raise ValueError(
                        f"pattern.{name} needs one group, around the number, as in 'loss=(\\S+)'"
                    )
        else:
            self._named = [_compiled(text) for text in (given if isinstance(given, list) else [given])]
        found = {*self._by_metric, *(name for pattern in self._named for name in pattern.groupindex)}
        if missing := [name for name in names if name not in found]:
            raise ValueError(
                f"pattern does not find {missing[0]!r}; use {PAIRS!r}, a group as in 'loss: (?P<loss>\\S+)', "
                "or a table as in { loss = 'loss: (\\S+)' }"
            )

    def row(self, text: str) -> dict[str, Any]:
        """Return a line's metrics. One that is no number, or has two values there, is given as text."""
        values: defaultdict[str, set[str]] = defaultdict(set)
        for name, value in self._matches(text):
            values[name].add(value.strip())
        return {name: _number(" ".join(texts)) for name, texts in values.items()}

    def _matches(self, text: str) -> Iterator[tuple[str, str]]:
        for name, pattern in self._by_metric.items():
            yield from ((name, found[1]) for found in pattern.finditer(text) if found[1] is not None)
        for pattern in self._named:
            for found in pattern.finditer(text):
                yield from ((name, value) for name, value in found.groupdict().items() if value is not None)


def _number(text: str) -> float | str:
    return float(found[1]) if (found := _WHOLE_NUMBER.fullmatch(text)) else text


def _compiled(text: Any) -> re.Pattern[str]:
    if not isinstance(text, str):
        raise TypeError(f"pattern must hold regular expressions, not {text!r}")
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"pattern {text!r} is no regular expression: {error}") from None
