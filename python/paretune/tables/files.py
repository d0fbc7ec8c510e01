"""`read_table`: any table of results, with its named columns found and converted."""

import glob
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.errors import ParetuneError
from paretune.extras import needs_extra
from paretune.kernels.arrays import Floats, Indices
from paretune.space import Setting
from paretune.tables.delimited import read_delimited
from paretune.tables.memory import Columns, as_columns
from paretune.tables.names import name_columns
from paretune.tables.objects import read_json
from paretune.tables.options import ENCODINGS, ReadOptions
from paretune.values import as_number, is_blank, safe_repr

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_table(
    source: Any,
    numbers: str | Iterable[str] = (),
    settings: Mapping[str, Setting] | Iterable[str] = (),
    *,
    decimal: str | None = None,
    encoding: str = "utf-8",
    select: Callable[[Columns], Indices] | None = None,
) -> Columns:
    """Return a CSV, JSON, JSON Lines or Parquet file, or a table in memory, as a dict of columns.

    Named columns are found whatever their case and spaces, and come back under the names given here.

    Args:
        source: A file's path, a dict of columns, a pandas or Polars frame, or a list of row dicts.
        numbers: The columns that must exist and hold numbers, such as the objectives. They become floats,
            with NaN for a failed run. A CSV file's header is the row that holds them.
        settings: A space, by whose types its columns are read, or just the names of columns that may exist.
        decimal: "." or ",", for a file that does not show which it uses.
        encoding: "utf-8", "utf-16" or "latin-1".
        select: Takes the named columns and returns the positions of the rows to keep, in their new order.
            A CSV file's other columns are then converted for those rows only.
    """
    named = settings if isinstance(settings, Mapping) else dict.fromkeys(_listed(settings))
    return read_with_options(source, ReadOptions(_listed(numbers), named, decimal, encoding, select))


def read_with_options(source: Any, options: ReadOptions) -> Columns:
    """Do the work of `read_table`."""
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, options)
    try:
        return _from_file(Path(source).expanduser(), options)
    except ParetuneError:
        raise
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _from_file(path: Path, options: ReadOptions) -> Columns:
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        raise ValueError("spreadsheets are not read; save the sheet as CSV")
    if suffix == ".parquet":
        return _from_memory(_parquet_columns(path), options)
    try:
        with path.open(encoding=ENCODINGS[options.encoding], newline="") as file:
            if suffix in (".json", ".jsonl", ".ndjson"):
                return _from_memory(read_json(file.read(), is_lines=suffix != ".json"), options)
            return read_delimited(file, options)
    except UnicodeError:
        others = " or ".join(name for name in ENCODINGS if name != options.encoding)
        raise ValueError(
            f"the file is not {options.encoding} text; save it so, or set encoding to {others}"
        ) from None


def _parquet_columns(path: Path) -> dict[str, Any]:
    with needs_extra("parquet", "reading Parquet"):
        import duckdb

    # DuckDB would take the path for a pattern or an address, and could fetch extensions or write files.
    literal = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as database:
            database.execute("SET enable_progress_bar = false")
            found = database.read_parquet(literal, hive_partitioning=False).fetchnumpy()
    except duckdb.Error as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    return dict(found)


def _from_memory(table: Any, options: ReadOptions) -> Columns:
    found = as_columns(table) or as_columns({name: [] for name in options.numbers})
    names = name_columns(list(found), options.numbers, options.settings)
    columns = dict(zip(names, found.values(), strict=True))
    columns |= {name: _as_floats(columns[name], name) for name in options.numbers}
    if options.select is None:
        return columns
    rows = options.select({name: column for name, column in columns.items() if options.names(name)})
    return {name: column[rows] for name, column in columns.items()}


def _as_floats(column: NDArray[Any], name: str) -> Floats:
    if column.dtype.kind in "biuf":
        return column.astype(np.float64, copy=False)
    entries = column.tolist()
    if set(map(type, entries)) <= {float, type(None)}:
        return column.astype(np.float64)
    floats = np.full(len(column), np.nan)
    for row, value in enumerate(entries):
        try:
            if not is_blank(value):
                floats[row] = float(value if (number := as_number(value)) is None else number)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"column {name!r} has {safe_repr(value):.200} in row {row}, which is not a number"
            ) from None
    return floats
