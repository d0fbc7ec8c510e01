"""Finding the named columns, whatever stands above the header and however it is spelt."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from paretune.arguments import suggestion

# The first that occurs in the header wins, since names hold commas more often than the others.
SEPARATORS = "\t;,|"
MAX_LINES_ABOVE = 200
# Below these, only a line that mentions a required name can be the header.
FIRST_LINES = 20
_WORD = re.compile(r"\W*[^\W\d]")


class Header(NamedTuple):
    separator: str
    cells: list[str]
    #: The number of lines up to its end.
    end: int


def fold(name: str) -> str:
    """Return a name without its case, spaces, underscores and hyphens, or the # that NumPy puts before it."""
    return re.sub(r"^#|[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_header(lines: Sequence[str], required: Collection[str]) -> Header:
    """Return the row that holds most of the required names; with none to go by, the first of several cells.

    A note above the header may hold them too, as in "objective,BLEU", so the row with most words wins a tie.
    """
    wanted, rows = set(map(fold, required)), []
    for position, line in enumerate(lines):
        folded = fold(line)
        if not folded.strip(SEPARATORS + '"') or (
            position > FIRST_LINES and not any(n in folded for n in wanted)
        ):
            continue
        unquoted = re.sub('"[^"]*"', "", line)
        separator = next((mark for mark in SEPARATORS if mark in unquoted), ",")
        reader = csv.reader(lines[position:], delimiter=separator, skipinitialspace=True)
        cells = next(reader)
        found = len(wanted.intersection(map(fold, cells)))
        words = sum(bool(_WORD.match(cell)) for cell in cells)
        merit = words if found else min(2, sum(bool(cell.strip()) for cell in cells))
        rows.append(((found, merit), Header(separator, cells, position + reader.line_num)))
    if not rows:
        raise ValueError("the file is empty")
    return max(rows, key=lambda row: row[0])[1]


def name_columns(cells: Sequence[str], required: Collection[str], optional: Iterable[str] = ()) -> list[str]:
    """Return a distinct name for each column, in the caller's spelling where it is one of those given."""
    names = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
    given = dict.fromkeys([*required, *optional])
    by_fold: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        by_fold.setdefault(fold(name), []).append(index)
    for name in given:
        alike = by_fold.get(fold(name), [])
        matches = [i for i in alike if names[i] == name] or [i for i in alike if names[i] not in given]
        if len(matches) > 1:
            positions = " and ".join(str(index + 1) for index in matches)
            raise ValueError(f"columns {positions} could both be {name!r}; rename one")
        if matches:
            names[matches[0]] = name
        elif name in required:
            raise ValueError(f"there is no column {name!r}; {suggestion(name, filter(None, names))}")
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, start=1):
        while not name or name in distinct:
            name = f"{name or 'column'}_{position}"
        distinct[name] = None
    return list(distinct)
