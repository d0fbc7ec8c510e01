"""Finding the named columns, whatever stands above the header and however it is spelt."""

import csv
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from paretune.tables.names import fold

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
        rows.append(
            ((found, merit), Header(separator, [cell.strip() for cell in cells], position + reader.line_num))
        )
    if not rows:
        raise ValueError("the file is empty")
    return max(rows, key=lambda row: row[0])[1]
