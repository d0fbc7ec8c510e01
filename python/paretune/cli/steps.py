"""Reading a program's output: its steps, and its result. An older step never stands in for a lost one."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from paretune.cli.patterns import Patterns

Row = dict[str, Any]

MAX_LINE_BYTES = 2**24
# Each costs time in proportion to the line's length.
MAX_BROKEN_OBJECTS = 100
SHOWN_CHARACTERS = 200

_COLOUR = re.compile(r"\x1b\[[0-9;]*m|\ufeff")
_OBJECT_START = re.compile(r"""\{\s*["']""")
_STRING_OR_BRACE = re.compile(r""" "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'? | [{}] """, re.VERBOSE)
_DECODER = json.JSONDecoder()


class StepReader:
    """Finds the JSON objects that hold one of `metrics`, anywhere in a line; or else what `patterns` match.

    The metrics `step` and `cost` may also stand on lines of their own, and then go with the next step.
    """

    def __init__(
        self,
        metrics: Collection[str],
        step: str | None = None,
        cost: str | None = None,
        patterns: Patterns | None = None,
    ) -> None:
        self._metrics = metrics
        self._cost = cost
        self._patterns = patterns
        self._carried_names = {step, cost}
        self._carried: Row = {}
        self._key_patterns = {name: _key_patterns(name) for name in metrics}
        self._counts: Counter[str] = Counter()
        self._latest: Row = {}
        self._step: Row = {}
        #: For each metric whose newest value was lost, the line that held it.
        self._lost: dict[str, str] = {}

    def read(self, chunks: Iterable[bytes]) -> Iterator[Row]:
        """Yield the objects with metrics. The output may be cut into chunks anywhere."""
        pending = bytearray()
        for chunk in chunks:
            # A progress bar ends its lines with carriage returns.
            *ended, rest = chunk.replace(b"\r", b"\n").split(b"\n")
            for line in ended:
                if pending:
                    line = bytes(pending + line)
                    pending.clear()
                yield from self._read_line(line)
            if len(pending) <= MAX_LINE_BYTES:
                pending += rest
        yield from self._read_line(bytes(pending))
        if self._patterns is None and pending.rstrip().endswith(b"{"):
            self._lose(self._metrics, "{")

    @property
    def result(self) -> Row:
        """The last step with all that was printed only once; empty if there is no step."""
        once = {name: value for name, value in self._latest.items() if self._counts[name] == 1}
        cost = {name: value for name, value in self._latest.items() if name == self._cost}
        return self._step and once | self._step | cost

    @property
    def unreadable(self) -> str | None:
        """A line that may hold a newer value than `result` does. If there is one, `result` does not count."""
        return next(iter(self._lost.values()), None)

    def _read_line(self, line: bytes) -> Iterator[Row]:
        if len(line) > MAX_LINE_BYTES:
            self._lose(self._metrics, f"(a line of more than {MAX_LINE_BYTES:,} bytes)")
            return
        text = _COLOUR.sub("", line.decode(errors="replace")).strip()
        objects, other_text, is_cut_off = (
            _split(text) if self._patterns is None else ([self._patterns.row(text)], "", False)
        )
        for found in objects:
            # JSON has no NaN, so most languages print null for it.
            row = {name: math.nan if value is None else value for name, value in found.items()}
            names = row.keys() & self._metrics
            if not all(isinstance(row[name], int | float) for name in names):
                self._lose(names, text)
            elif names:
                row, self._carried = self._carried | row, {}
                self._add_step(row, names)
                yield row
            elif not other_text:
                self._carried |= {name: row[name] for name in row.keys() & self._carried_names}
                self._remember(row)
        if is_cut_off:
            self._lose(self._metrics, text)
        elif other_text:
            self._lose([name for name in self._metrics if self._has_key(other_text, name)], text)

    def _has_key(self, text: str, name: str) -> bool:
        # Without quotes or a brace before it, "loss: 0.2" is prose or a progress bar.
        quoted, bare = self._key_patterns[name]
        return bool(quoted.search(text) or ("{" in text and bare.search(text, text.index("{"))))

    def _add_step(self, row: Row, names: set[str]) -> None:
        self._remember(row)
        # A step may take several lines, until a metric comes again.
        self._step = self._step | row if self._step.keys().isdisjoint(names) else row
        for name in names:
            self._lost.pop(name, None)

    def _remember(self, row: Row) -> None:
        self._counts.update(row.keys())
        self._latest |= row

    def _lose(self, names: Iterable[str], line: str) -> None:
        self._lost |= dict.fromkeys(names, line[-SHOWN_CHARACTERS:])


def _split(text: str) -> tuple[list[Row], str, bool]:
    """Return a line's outermost JSON objects, the rest of its text, and whether an object is left open."""
    objects: list[Row] = []
    other_text: list[str] = []
    position = broken = 0
    while opening := _OBJECT_START.search(text, position):
        try:
            found, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            broken += 1
            end = _closing(text, opening.start())
            if not end or broken > MAX_BROKEN_OBJECTS:
                return objects, text, True
            other_text.append(text[position:end])
        else:
            before = text[position : opening.start()]
            # After a quoted key, it is a part of an object that began on another line.
            if before.rstrip(" [").endswith(('":', "':")):
                other_text.append(text[position:end])
            else:
                objects.append(found)
                other_text.append(before)
        position = end
    return objects, "".join(other_text) + text[position:], False


def _closing(text: str, start: int) -> int:
    """Return the position after the brace that closes the one at `start`, or 0 if none does."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return 0


def _key_patterns(name: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for a name as a key in some language's dict: in quotes, and bare."""
    spellings = f"(?:{re.escape(name)}|{re.escape(json.dumps(name)[1:-1])})"
    return re.compile(rf"""["']{spellings}\\?["']\s*[:=]"""), re.compile(rf"[{{,]\s*:?{spellings}\s*[:=]")
