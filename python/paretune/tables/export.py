"""Tables written as CSV or JSON, in which users' text stays text."""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from paretune.tables.memory import Columns, as_columns

# The start of text that a spreadsheet would run as a formula. An apostrophe in front prevents that.
GUARDED = r"'*\s*[=+\-@\t\r]"
_needs_guard = re.compile(GUARDED).match
ROWS_AT_ONCE = 20_000


def write_table(table: Any, path: str | os.PathLike[str]) -> None:
    """Write a table to a .csv, .tsv or .json file. `read_table` reads it back exactly."""
    columns, path = as_columns(table), Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".json"):
        raise ValueError(f"the file's name must end in .csv, .tsv or .json, unlike {path.name!r}")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if suffix == ".json":
            write_json(columns, file)
        else:
            write_csv(columns, file, "\t" if suffix == ".tsv" else ",")


def write_csv(columns: Columns, file: TextIO, separator: str = ",") -> None:
    """Write a header and a line per row. None and NaN become empty cells."""
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    for rows in _chunks(columns, _csv_cells):
        writer.writerows(rows)


def write_json(columns: Columns, file: TextIO) -> None:
    """Write a list of row objects. NaN becomes null, and an infinity 1e999, which is valid JSON."""
    row = "{" + ", ".join(f"{json.dumps(name).replace('%', '%%')}: %s" for name in columns) + "}"
    file.write("[")
    for position, rows in enumerate(_chunks(columns, _json_cells)):
        file.write((",\n " if position else "") + ",\n ".join(row % cells for cells in rows))
    file.write("]\n")


def unguard(text: str) -> str:
    """Take off the apostrophe that `write_csv` put in front of text."""
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _chunks(
    columns: Columns, convert: Callable[[NDArray[Any]], list[Any]]
) -> Iterator[Iterator[tuple[Any, ...]]]:
    for start in range(0, max(map(len, columns.values()), default=0), ROWS_AT_ONCE):
        yield zip(
            *(convert(column[start : start + ROWS_AT_ONCE]) for column in columns.values()), strict=True
        )


def _is_plain(column: NDArray[Any]) -> bool:
    return column.dtype.kind in "iuf" and bool(np.isfinite(column).all())


def _csv_cells(column: NDArray[Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    return values if _is_plain(column) else list(map(_csv_cell, values))


def _csv_cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float | np.number):
        return value if value == value else None
    # The csv module of Python before 3.13 leaves a lone carriage return unquoted.
    text = re.sub("\r\n?", "\n", str(value))
    return f"'{text}" if _needs_guard(text) else text


def _json_cells(column: NDArray[Any]) -> list[Any]:
    values: list[Any] = column.tolist()
    return values if _is_plain(column) else list(map(_json_cell, values))


def _json_cell(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json_cell, value))}]"
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{json.dumps(str(key))}: {_json_cell(item)}" for key, item in value.items())
            + "}"
        )
    return json.dumps(value, default=str)
