"""Finding a CSV file's separator and header, whatever stands above it."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from paretune.kernels.table import Sheet
from paretune.tables.names import fold, spellings
from paretune.tables.numerals import plain_numeral
from paretune.tables.quoting import SEPARATORS, needs_quotes, unguard

MAX_ROWS_ABOVE = 200
# Below these, only a row that holds a required name can be the header.
FIRST_ROWS = 20
_WORD = re.compile(r"\W*[^\W\d]")


class Header(NamedTuple):
    separator: str
    #: The number of rows up to its end.
    end: int
    cells: list[str]
    #: Whether the file has quotes only where it needs them, so that they mark a cell as text.
    quotes_mark_text: bool


class _Fit(NamedTuple):
    """How much a row looks like the header. Earlier fields count first."""

    names_found: int
    has_numbers_below: bool
    has_no_stray_quote: bool
    has_several_cells: bool


def find_header(head: str, required: Collection[str]) -> Header | None:
    """Return the row that holds most of the required names; failing that, the first of several cells."""
    wanted = set(map(fold, required))
    found = [
        ((fit, -header.end, separator == "," or fit.has_several_cells), header)
        for separator in SEPARATORS
        if separator in head or separator == ","
        for fit, header in _best_row(Sheet([head], separator), separator, wanted)
    ]
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _best_row(sheet: Sheet, separator: str, wanted: set[str]) -> Iterator[tuple[_Fit, Header]]:
    """Yield the likeliest header under one separator, unless there is no row."""
    best: tuple[_Fit, Header] | None = None
    best_merit = (-1, 0)
    positions: list[int] = []
    for row in np.flatnonzero(sheet.widths()[: MAX_ROWS_ABOVE + 1]).tolist():
        written, is_quoted = sheet.row(row)
        cells = list(map(unguard, written))
        numbers = [index for index in positions if index < len(cells) and _is_number(cells[index])]
        if best and numbers and not best[0].has_numbers_below:
            marks_text = best[1].quotes_mark_text and not all(is_quoted[index] for index in numbers)
            best = best[0]._replace(has_numbers_below=True), best[1]._replace(quotes_mark_text=marks_text)
            if best[0].names_found == len(wanted):
                break
        named = [spellings(cell) & wanted for cell in cells]
        found = len(set().union(*named))
        has_several = sum(map(bool, cells)) > 1
        # A note above the header may hold the names too, as in "objective,BLEU". The header has more words.
        merit = found, sum(bool(_WORD.match(cell)) for cell in cells) if found else has_several
        if merit > best_merit and (found or row <= FIRST_ROWS or not best):
            best_merit = merit
            positions = [index for index, names in enumerate(named) if names]
            pairs = list(zip(written, is_quoted, strict=True))
            has_stray_quote = any('"' in cell and not quoted for cell, quoted in pairs)
            marks_text = all(needs_quotes(cell) for cell, quoted in pairs if quoted)
            fit = _Fit(found, False, not has_stray_quote, has_several)
            best = fit, Header(separator, row + 1, cells, marks_text)
        if has_several and not wanted:
            break
    if best:
        yield best


def _is_number(cell: str) -> bool:
    return any(plain_numeral(cell.strip(), decimal) for decimal in ".,")
