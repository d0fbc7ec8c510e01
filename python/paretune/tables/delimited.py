"""Text files with a separator, parsed and converted in DuckDB."""

import glob
import re
import warnings
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from paretune.errors import TooLargeError
from paretune.kernels.arrays import Indices
from paretune.space import Float, Int
from paretune.space.listed import Listed
from paretune.tables.export import GUARDED, unguard
from paretune.tables.header import MAX_LINES_ABOVE, Header, find_header, name_columns
from paretune.tables.memory import Columns
from paretune.tables.numerals import decimal_mark, plain_numeral
from paretune.tables.request import ENCODINGS, Request

MAX_COLUMNS = 5_000
MAX_HEAD_CHARACTERS = 1_000_000
SAMPLED_CELLS = 200
# A cell without a digit, such as "n/a" or "OOM", or a spreadsheet's error such as "#DIV/0!".
NO_RESULT = r"\P{N}*|#[A-Z].*"
# In a column that nobody declared numeric, only these are gaps. "None" or "auto" may be a value there.
NOT_AVAILABLE = r"(?i)#?n/?a|#[A-Z/0]+[!?]"


def connect() -> duckdb.DuckDBPyConnection:
    """Open a database in memory that fetches no extension, writes no file and prints nothing."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    return database.execute("SET enable_progress_bar = false")


def literal(path: Path) -> str:
    """Return the path in a form that DuckDB takes for neither a pattern nor an address."""
    return glob.escape(str(path.resolve()))


def read_delimited(path: Path, request: Request) -> Columns:
    """Return the columns of a CSV file or its like."""
    try:
        with path.open(encoding=ENCODINGS[request.encoding]) as file:
            head = file.read(MAX_HEAD_CHARACTERS).split("\n")[: MAX_LINES_ABOVE + 1]
        header = find_header([line + "\n" for line in head], request.numbers)
        if len(header.cells) > MAX_COLUMNS:
            raise TooLargeError(f"{path} has {len(header.cells):,} columns; the limit is {MAX_COLUMNS:,}")
        with connect() as database:
            sheet = _Sheet(database, header, request)
            sheet.load(path)
            sheet.tidy()
            return sheet.columns()
    except (UnicodeError, duckdb.InvalidInputException) as error:
        if not isinstance(error, UnicodeError) and "encod" not in str(error):
            raise
        others = " or ".join(name for name in ENCODINGS if name != request.encoding)
        raise ValueError(
            f"the file is not {request.encoding} text; save it so, or set encoding to {others}"
        ) from None


class _Sheet:
    """A file's cells as text. Users' names never enter SQL, where the columns are c0, c1 and so on."""

    def __init__(self, database: duckdb.DuckDBPyConnection, header: Header, request: Request) -> None:
        self._database, self._header, self._request = database, header, request
        names = name_columns(list(map(unguard, header.cells)), request.numbers, request.settings)
        self._ids = {name: f"c{index}" for index, name in enumerate(names)}
        self._titles = {name: cell.strip() for name, cell in zip(names, header.cells, strict=True)}

    def load(self, path: Path) -> None:
        # One column more than the header has shows the rows that are too long.
        ids, header = [*self._ids.values(), "surplus"], self._header
        cells = ", ".join(f"nullif(trim({cell}), '') AS {cell}" for cell in ids)
        types = dict.fromkeys(ids, "VARCHAR")
        self._database.execute(
            f"""CREATE TABLE sheet AS SELECT {cells} FROM read_csv(
                ?, delim = ?, encoding = ?, columns = ?, header = false, auto_detect = false,
                quote = '"', escape = '"', comment = '', strict_mode = false, null_padding = true,
                parallel = false, hive_partitioning = false, compression = 'none')""",
            [literal(path), header.separator, self._request.encoding, types],
        )
        self._drop_header()

    def tidy(self) -> None:
        """Refuse rows whose cells have slipped, and drop those that are not results."""
        if found := self._first("surplus IS NOT NULL", "surplus"):
            raise ValueError(
                f"{found[0]} has more cells than the header's {len(self._ids)}; "
                f"put quotes around values that hold {self._header.separator!r}"
            )
        first_cell = f"coalesce({', '.join(self._ids.values())})"
        self._database.execute(f"DELETE FROM sheet WHERE coalesce({first_cell}, '```') = '```'")
        if not self._request.numbers:
            return
        self._refuse_open_quote()
        is_last = "rowid = (SELECT max(rowid) FROM sheet)"
        is_total = f"{is_last} AND regexp_full_match({first_cell}, '(?i)(grand )?totals?:?')"
        if found := self._first(is_total, first_cell):
            warnings.warn(f"{found[0]} is left out, since it is labelled {found[1]!r}", stacklevel=5)
            self._database.execute(f"DELETE FROM sheet WHERE {is_total}")

    def columns(self) -> Columns:
        request = self._request
        decimal = request.decimal or decimal_mark(
            self._telling_cells(), filter(self._is_numeric, self._ids), self._header.separator
        )
        names = [
            n for n, cell in self._ids.items() if self._titles[n] or self._first(f"{cell} NOTNULL", cell)
        ]
        named = {name: self._column(name, decimal) for name in names if request.names(name)}
        if request.select is not None:
            self._keep(rows := request.select(named))
            named = {name: column[rows] for name, column in named.items()}
        return {name: named[name] if name in named else self._column(name, decimal) for name in names}

    def _drop_header(self) -> None:
        """Drop the header, all above it, and its repeats in files that were joined."""
        titles = {
            self._ids[name]: title for name, title in self._titles.items() if title and "\n" not in title
        }
        is_header = " AND ".join(f"trim({cell}, '\" ') = ?" for cell in titles) or "rowid = 0"
        values = [title.strip('" ') for title in titles.values()]
        found = self._database.execute(f"SELECT rowid FROM sheet WHERE {is_header}", values).fetchall()
        if not found:
            raise ValueError("a line above the header opens a quote that it does not close")
        (self._header_row,) = found[0]
        self._database.execute("DELETE FROM sheet WHERE rowid <= ?", [self._header_row])
        if len(found) > 1 and any(title[0].isalpha() for title in titles.values()):
            self._database.execute(f"DELETE FROM sheet WHERE {is_header}", values)

    def _refuse_open_quote(self) -> None:
        """A quote that is never closed turns the rows after it into one cell."""
        mark, numbers = re.escape(self._header.separator), self._request.numbers
        row = mark.join("[ 0-9.,eE+-]+" if name in numbers else f"[^\r\n{mark}]*" for name in self._ids)
        cells = f"concat_ws(chr(13), {', '.join(self._ids.values())})"
        swallows = f"chr(10) IN {cells} AND regexp_matches({cells}, $$\n{row}(\r|\n|\\z)$$)"
        if found := self._first(swallows, cells):
            raise ValueError(f"{found[0]} opens a quote that it does not close")

    def _keep(self, rows: Indices) -> None:
        ids = self._fetch("rowid")[rows]
        self._database.register("kept", {"id": ids, "place": np.arange(len(ids))})
        joined = "SELECT sheet.* FROM sheet JOIN kept ON sheet.rowid = id ORDER BY place"
        self._database.execute(f"CREATE OR REPLACE TABLE sheet AS {joined}")

    def _is_numeric(self, name: str) -> bool:
        return name in self._request.numbers or isinstance(self._request.settings.get(name), Float | Int)

    def _telling_cells(self) -> dict[str, list[str]]:
        """Return cells that may show the decimal mark: the first rows', and later ones of numeric columns."""
        query = f"SELECT {', '.join(self._ids.values())} FROM sheet LIMIT {SAMPLED_CELLS}"
        rows = self._database.execute(query).fetchall()
        cells = {name: [row[index] for row in rows if row[index]] for index, name in enumerate(self._ids)}
        for name in filter(self._is_numeric, self._ids):
            cell = self._ids[name]
            query = f"SELECT {cell} FROM sheet WHERE '.' IN {cell} OR ',' IN {cell} LIMIT {SAMPLED_CELLS}"
            cells[name] = [text for (text,) in self._database.execute(query).fetchall()]
        return cells

    def _column(self, name: str, decimal: str) -> NDArray[Any]:
        cell, setting = self._ids[name], self._request.settings.get(name)
        numeral = plain_numeral(cell, decimal)
        if not self._is_numeric(name):
            if not isinstance(setting, Listed):
                return self._inferred(cell, decimal)
            has_text = any(isinstance(value, str) for value in setting.known)
            return self._text(cell if has_text else f"coalesce({numeral}, {cell})")
        if found := self._first(f"{numeral} IS NULL AND NOT regexp_full_match({cell}, '{NO_RESULT}')", cell):
            raise ValueError(
                f"{found[0]} has {found[1]!r} in column {name!r}; "
                f"write a number such as 12{decimal}5, or leave the cell empty"
            )
        is_metric = name in self._request.numbers
        if (
            is_metric
            and not self._first(f"{numeral} NOTNULL", cell)
            and (found := self._first(f"{cell} NOTNULL", cell))
        ):
            raise ValueError(f"column {name!r} holds no number, only text such as {found[1]!r}")
        return self._numbers(numeral, may_be_whole=isinstance(setting, Int) and not is_metric)

    def _inferred(self, cell: str, decimal: str) -> NDArray[Any]:
        """Return numbers or bools where every cell is one, and text otherwise. 007 and long ids are text."""
        numeral = plain_numeral(cell, decimal, groups=False)
        is_code = f"({cell} >= '00' AND {cell} < '0:') OR {_is_too_long(cell)}"
        is_text = f"{numeral} IS NULL AND NOT regexp_full_match({cell}, '{NOT_AVAILABLE}')"
        if not self._first(f"({is_text}) OR {is_code}", cell):
            numbers = self._numbers(numeral, may_be_whole=True)
            # A column of nothing but "NA" may hold a country's code.
            if numbers.dtype != object or any(number is not None for number in numbers):
                return numbers
        elif not self._first(f"lower({cell}) NOT IN ('true', 'false')", cell):
            return self._fetch(f"CAST({cell} AS BOOLEAN)")
        return self._text(cell)

    def _numbers(self, numeral: str, may_be_whole: bool) -> NDArray[Any]:
        floats = self._fetch(f"coalesce(CAST({numeral} AS DOUBLE), 'nan')")
        if (
            may_be_whole
            and not (floats > np.floor(floats)).any()
            and not self._first(f"NOT {_is_whole(numeral)}", numeral)
        ):
            return self._fetch(f"CAST({numeral} AS BIGINT)")
        return floats

    def _text(self, cell: str) -> NDArray[Any]:
        is_guarded = f"starts_with({cell}, $$'$$) AND regexp_matches({cell}, $$^'{GUARDED}$$)"
        return self._fetch(f"nfc_normalize(CASE WHEN {is_guarded} THEN {cell}[2:] ELSE {cell} END)")

    def _fetch(self, expression: str) -> NDArray[Any]:
        column = self._database.execute(f"SELECT {expression} AS value FROM sheet").fetchnumpy()["value"]
        values, is_missing = np.ma.getdata(column), np.ma.getmaskarray(column)
        return np.where(is_missing, np.array(None), values) if is_missing.any() else np.asarray(values)

    def _first(self, condition: str, shown: str) -> tuple[str, str] | None:
        """Return the place of the first row that meets a condition, and a value from it."""
        query = f"SELECT rowid, {shown} FROM sheet WHERE {condition} LIMIT 1"
        found = self._database.execute(query).fetchone()
        return (f"row {found[0] - self._header_row:,} below the header", found[1]) if found else None


def _is_too_long(cell: str) -> str:
    return f"(strlen({cell}) > 18 AND TRY_CAST({cell} AS BIGINT) IS NULL AND {_is_whole(cell)})"


def _is_whole(numeral: str) -> str:
    return f"('.' NOT IN {numeral} AND regexp_full_match({numeral}, '[+-]?[0-9]+'))"
