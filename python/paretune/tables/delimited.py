"""Text files with a separator: which rows are results, and how each column is read."""

import re
import warnings
from functools import partial
from itertools import chain
from typing import TextIO

import numpy as np

from paretune.errors import TooLargeError
from paretune.kernels.arrays import Indices
from paretune.kernels.table import Sheet
from paretune.space import Column, Float, Int
from paretune.space.listed import Listed
from paretune.tables.cells import ColumnReader, place
from paretune.tables.header import Header, find_header
from paretune.tables.memory import Columns
from paretune.tables.names import fold, name_columns
from paretune.tables.numerals import decimal_mark
from paretune.tables.options import MAX_COLUMNS, ReadOptions
from paretune.tables.quoting import FENCE, is_total, unguard

MAX_HEAD_CHARACTERS = 1_000_000
PIECE_CHARACTERS = 2**16
SAMPLED_CELLS = 200
# The frames between a warning here and the caller of `read_table`.
_CALLER = 6


def read_delimited(file: TextIO, options: ReadOptions) -> Columns:
    """Return the columns of a CSV file or its like, reading it once."""
    head = file.read(MAX_HEAD_CHARACTERS)
    header = find_header(head, options.numbers)
    if header is None and '"' in head:  # A title may open a quote and not close it.
        head = re.sub(r"\s*[^\r\n]*", "", head, count=1)
        header = find_header(head, options.numbers)
    if header is None:
        raise ValueError("the file is empty, or its first row opens a quote that it does not close")
    if len(header.cells) > MAX_COLUMNS:
        raise TooLargeError(f"the file has {len(header.cells):,} columns; the limit is {MAX_COLUMNS:,}")
    names = name_columns(header.cells, options.numbers, options.settings)
    pieces = chain([head], iter(partial(file.read, PIECE_CHARACTERS), ""))
    sheet = Sheet(pieces, header.separator, header.end)
    if sheet.unclosed is not None:
        raise ValueError(f"{place(sheet.unclosed)} opens a quote that it does not close")
    rows = _result_rows(sheet, header, [names.index(name) for name in options.numbers])
    indices = {
        name: index
        for index, name in enumerate(names)
        if header.cells[index] or not sheet.equals(index, rows, "").all()
    }
    decimal = options.decimal or _decimal_mark(sheet, header, indices, rows, options)

    def column(name: str, rows: Indices) -> Column:
        quotes_mark_text = header.quotes_mark_text and decimal == "."
        return _column(ColumnReader(sheet, indices[name], rows, name, decimal, quotes_mark_text), options)

    named = {name: column(name, rows) for name in indices if options.names(name)}
    kept = slice(None) if options.select is None else options.select(named)
    return {name: named[name][kept] if name in named else column(name, rows[kept]) for name in indices}


def _column(cells: ColumnReader, options: ReadOptions) -> Column:
    setting = options.settings.get(cells.name)
    if cells.name in options.numbers:
        return cells.metric()
    if isinstance(setting, Float | Int):
        return cells.numbers(may_be_whole=isinstance(setting, Int))
    if isinstance(setting, Listed):
        return cells.listed(setting.known)
    return (
        cells.as_written() if options.keeps_spelling and not options.names(cells.name) else cells.inferred()
    )


def _result_rows(sheet: Sheet, header: Header, metrics: list[int]) -> Indices:
    """Leave out empty rows, the end of a Markdown block, repeated headers, and a bad last row."""
    widths = sheet.widths()
    short = np.flatnonzero(widths == 1)
    fences = short[sheet.equals(0, short, FENCE)]
    widths[fences[~sheet.quoted(0, fences)]] = 0
    widths[_repeated_headers(sheet, header, np.flatnonzero(widths), metrics)] = 0
    if len(too_wide := np.flatnonzero(widths > len(header.cells))):
        raise ValueError(
            f"{place(too_wide[0])} has more cells than the header's {len(header.cells)}; "
            f"put quotes around values that hold {header.separator!r}"
        )
    rows = np.flatnonzero(widths)
    if not len(rows):
        return rows
    cells, is_quoted = sheet.row(last := int(rows[-1]))
    label = next(index for index, cell in enumerate(cells) if cell)
    usual = min(len(header.cells), len(sheet.row(rows[-2])[0]) if len(rows) > 1 else MAX_COLUMNS)
    # After a line end, the sheet has one more row, which is empty.
    if last == len(widths) - 1 and len(cells) < max(usual, widths.max()):
        reason = "the file ends in the middle of it"
    elif metrics and is_total(cells[label]) and not (is_quoted[label] and header.quotes_mark_text):
        reason = f"it is labelled {cells[label]!r}"
    else:
        return rows
    warnings.warn(f"{place(last)} is left out, since {reason}", stacklevel=_CALLER)
    return rows[:-1]


def _repeated_headers(sheet: Sheet, header: Header, rows: Indices, metrics: list[int]) -> list[int]:
    """Return the rows that repeat the header, as in joined files. One that differs from it is refused."""
    titles = _titles(header.cells)
    if not any(title[:1].isalpha() for title in titles):
        return []
    if metrics:
        suspects = rows[sheet.words(metrics[0], rows)]
    else:
        index = len(titles) - 1
        suspects = rows[sheet.equals(index, rows, header.cells[index])]
        suspects = suspects[~(sheet.quoted(index, suspects) & header.quotes_mark_text)]
    # Failed runs are suspects too, and may be many. A header has two known titles, or starts with the first.
    known = set(titles) - {""}
    matches = np.zeros(len(suspects), dtype=np.int64)
    for index in range(len(header.cells)):
        texts, codes = sheet.distinct(index, suspects)
        weights = [
            (title in known) + (not index and title == titles[0] != "") for title in map(_title, texts)
        ]
        matches += np.array(weights, dtype=np.int64)[codes]
    repeats = []
    for row in suspects[matches >= min(2, len(known))].tolist():
        cells = sheet.row(row)[0]
        if _titles(cells) == titles:
            repeats.append(row)
        elif metrics:
            raise ValueError(
                f"{place(row)} is a second header, with other columns than the first: "
                f"{', '.join(cells):.200}; give each table a file of its own"
            )
    return repeats


def _titles(cells: list[str]) -> list[str]:
    width = max((index + 1 for index, cell in enumerate(cells) if cell), default=0)
    return list(map(_title, cells[:width]))


def _title(cell: str) -> str:
    # After a joined file's byte-order mark, the first cell keeps its quotes.
    return fold(unguard(cell)).strip('"')


def _decimal_mark(
    sheet: Sheet, header: Header, indices: dict[str, int], rows: Indices, options: ReadOptions
) -> str:
    first = rows[:SAMPLED_CELLS]
    numeric = {
        name: sheet.with_marks(index, rows, SAMPLED_CELLS) + sheet.distinct(index, first)[0]
        for name, index in indices.items()
        if name in options.numbers or isinstance(options.settings.get(name), Float | Int)
    }
    others = (
        cell
        for name, index in indices.items()
        if name not in numeric
        for cell in sheet.with_marks(
            index, first[~(sheet.quoted(index, first) & header.quotes_mark_text)], len(first)
        )
    )
    return decimal_mark(numeric, others, header.separator)
