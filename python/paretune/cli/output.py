"""Results on standard output, and remarks on standard error."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeAlias

from paretune.tables import Columns
from paretune.tables.export import Written, write_csv, write_json
from paretune.values import is_blank, safe_str

Format: TypeAlias = Literal["table", "json", "csv"]

# Users' text must not move the cursor, or change the colours or the title of a terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
MAX_CELL_CHARACTERS = 80
# A longer number from a file is rounded like any other.
MAX_WRITTEN_CHARACTERS = 12
MAX_EXACT_WHOLE = 1e15


def show(columns: Columns, form: Format) -> None:
    """Print a table: aligned for people, or exact for programs."""
    if form == "json":
        write_json(columns, sys.stdout)
    elif form == "csv":
        write_csv(columns, sys.stdout)
    else:
        lines = aligned_lines((name, column.tolist()) for name, column in columns.items())
        sys.stdout.writelines(line + "\n" for line in lines)


def aligned_lines(columns: Iterable[tuple[str, list[Any]]]) -> Iterator[str]:
    """Return the lines of a table, from each column's name and values."""
    lines = zip(*(_aligned(name, values) for name, values in columns), strict=True)
    return ("  ".join(cells).rstrip() for cells in lines)


def note(text: str) -> None:
    """Print a remark where it does not mix with the results."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Spell out the control characters of each line."""
    return "\n".join(map(_escaped, text.split("\n")))


def cell_text(value: Any) -> str:
    """Return a value in short, on one line."""
    if isinstance(value, Written):
        return value.text if len(value.text) <= MAX_WRITTEN_CHARACTERS else cell_text(value.value)
    if is_blank(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < MAX_EXACT_WHOLE else f"{value:.6g}"
    text = _escaped(safe_str(value))
    return text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 3] + "..."


def _aligned(name: str, values: list[Any]) -> list[str]:
    from rich.cells import cell_len

    cells = [_escaped(name), *map(cell_text, values)]
    widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    widest = max(widths)
    plain = (value.value if isinstance(value, Written) else value for value in values)
    is_numeric = all(type(value) in (int, float) or value is None for value in plain)
    padded = ((cell, " " * (widest - width)) for cell, width in zip(cells, widths, strict=True))
    return [padding + cell if is_numeric else cell + padding for cell, padding in padded]


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
