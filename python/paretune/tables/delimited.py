"""Text files with a separator: which rows are results, and how each column is read."""

import io
import re
import warnings
from functools import partial
from itertools import chain, islice
from typing import TextIO

import numpy as np

from paretune._core.table import Sheet
from paretune.errors import TooLargeError
from paretune.kernels.arrays import Indices
from paretune.space import Column, Float, Int
from paretune.space.listed import Listed
from paretune.tables.cells import Cells, place
from paretune.tables.export import unguard
from paretune.tables.header import MAX_LINES_ABOVE, Header, find_header
from paretune.tables.memory import Columns
from paretune.tables.names import name_columns
from paretune.tables.numerals import decimal_mark
from paretune.tables.request import Request

MAX_COLUMNS = 5_000
MAX_HEAD_CHARACTERS = 1_000_000
PIECE_CHARACTERS = 2**16
SAMPLED_CELLS = 200
_is_total = re.compile("(grand )?totals?:?", re.IGNORECASE).fullmatch


def read_delimited(file: TextIO, request: Request) -> Columns:
    """Return the columns of a CSV file or its like, reading it once."""
    head = io.StringIO(file.read(MAX_HEAD_CHARACTERS))
    lines = list(islice(head, MAX_LINES_ABOVE + 1))
    header = find_header(lines, request.numbers)
    if len(header.cells) > MAX_COLUMNS:
        raise TooLargeError(f"the file has {len(header.cells):,} columns; the limit is {MAX_COLUMNS:,}")
    names = name_columns(list(map(unguard, header.cells)), request.numbers, request.settings)
    body = chain(lines[header.end :], [head.read()], iter(partial(file.read, PIECE_CHARACTERS), ""))
    sheet = Sheet(body, header.separator)
    _refuse_open_quote(sheet, header.separator, [name in request.numbers for name in names])
    rows = _result_rows(sheet, header)
    if request.numbers:
        rows = _without_total(sheet, rows, len(names))
    indices = {
        name: index
        for index, name in enumerate(names)
        if header.cells[index].strip() or not sheet.equals(index, rows, "").all()
    }
    decimal = request.decimal or _decimal_mark(sheet, indices, rows, request, header.separator)

    def column(name: str, rows: Indices) -> Column:
        return _column(Cells(sheet, indices[name], rows, name, decimal), request)

    named = {name: column(name, rows) for name in indices if request.names(name)}
    kept = slice(None) if request.select is None else request.select(named)
    return {name: named[name][kept] if name in named else column(name, rows[kept]) for name in indices}


def _column(cells: Cells, request: Request) -> Column:
    setting = request.settings.get(cells.name)
    if cells.name in request.numbers:
        return cells.metric()
    if isinstance(setting, Float | Int):
        return cells.numbers(may_be_whole=isinstance(setting, Int))
    if isinstance(setting, Listed):
        return cells.text() if any(isinstance(value, str) for value in setting.known) else cells.numerals()
    return cells.inferred()


def _refuse_open_quote(sheet: Sheet, separator: str, is_metric: list[bool]) -> None:
    """A stray quote runs to the end of the file, or else to the next quote, over whole rows of results."""
    opened = sheet.unclosed
    if any(is_metric) and (wrapped := sheet.wrapped()):
        mark = re.escape(separator)
        cells = (f"(?:(?!{mark})[ 0-9.,eE+-])+" if metric else f"[^\n{mark}]*" for metric in is_metric)
        holds_row = re.compile(f"\n{mark.join(cells)}$", re.MULTILINE).search
        opened = next((row for row, text in wrapped if holds_row(text)), opened)
    if opened is not None:
        raise ValueError(f"{place(opened)} opens a quote that it does not close")


def _result_rows(sheet: Sheet, header: Header) -> Indices:
    """Leave out empty rows, the end of a Markdown block, and the header's repeats in joined files."""
    widths = sheet.widths()
    for row in np.flatnonzero(widths > len(header.cells))[:1]:
        raise ValueError(
            f"{place(row)} has more cells than the header's {len(header.cells)}; "
            f"put quotes around values that hold {header.separator!r}"
        )
    short = np.flatnonzero(widths == 1)
    widths[short[sheet.equals(0, short, "```")]] = 0
    titles = [cell.strip() for cell in header.cells]
    if any(title[:1].isalpha() for title in titles):
        repeats = np.flatnonzero(widths)
        # The first title is passed over, since each of the files may start with a byte-order mark.
        for index in range(1, len(titles)) if any(titles[1:]) else [0]:
            repeats = repeats[sheet.equals(index, repeats, titles[index])]
        widths[repeats] = 0
    return np.flatnonzero(widths)


def _without_total(sheet: Sheet, rows: Indices, width: int) -> Indices:
    label = next((text for index in range(width) for text in sheet.distinct(index, rows[-1:])[0] if text), "")
    if not _is_total(label):
        return rows
    warnings.warn(f"{place(rows[-1])} is left out, since it is labelled {label!r}", stacklevel=5)
    return rows[:-1]


def _decimal_mark(
    sheet: Sheet, indices: dict[str, int], rows: Indices, request: Request, separator: str
) -> str:
    numeric = {
        name: sheet.with_marks(index, rows, SAMPLED_CELLS)
        for name, index in indices.items()
        if name in request.numbers or isinstance(request.settings.get(name), Float | Int)
    }
    others = (
        cell
        for name, index in indices.items()
        if name not in numeric
        for cell in sheet.with_marks(index, rows[:SAMPLED_CELLS], SAMPLED_CELLS)
    )
    return decimal_mark(numeric, others, separator)
