"""Tables written as CSV or JSON, in which users' text stays text."""

import json
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.table import lines
from paretune.tables.memory import Columns, as_columns
from paretune.tables.quoting import guard_for, needs_quotes
from paretune.values import is_missing, safe_str

_NUMBERS = (int, float, np.number, np.bool_)
CELLS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Written:
    """A value with the spelling that it had in a file, such as 3.10."""

    text: str
    value: str | float | bool | None


def write_table(table: Any, path: str | os.PathLike[str]) -> None:
    """Write a table to a .csv, .tsv or .json file. `read_table` reads it back exactly.

    Args:
        table: A dict of columns such as `study.table()`, a pandas or Polars frame, or a list of row dicts.
        path: The file to write. Its suffix chooses the format.
    """
    columns = as_columns(table)
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".json"):
        raise ValueError(f"the file's name must end in .csv, .tsv or .json, unlike {path.name!r}")
    with path.open("w", encoding="utf-8", newline="") as file:
        if suffix == ".json":
            write_json(columns, file)
        else:
            write_csv(columns, file, "\t" if suffix == ".tsv" else ",")


def write_csv(columns: Columns, file: TextIO, separator: str = ",") -> None:
    """Write a header and a line per row. None and NaN become empty cells."""
    # Readers skip an empty line, so a lone empty cell needs quotes.
    blank = '""' * (len(columns) == 1)
    guard = guard_for(separator)

    def cell(name: str | None, value: Any) -> str:
        if is_missing(value):
            return blank
        if isinstance(value, _NUMBERS):
            return str(value)
        if isinstance(value, Written):
            return value.text
        text = guard(safe_str(value).encode(errors="backslashreplace").decode())
        # A row that equals the header would be skipped as a repeat of it.
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) or text == name else text

    file.write(separator.join(cell(None, name) for name in columns) + "\n")
    leads = ["", *[separator] * len(columns)]
    spellers: list[Callable[[Any], str]] = [partial(cell, name) for name in columns]
    file.writelines(lines(chunk, leads, "\n", blank, "inf") for chunk in _chunks(columns, spellers))


def write_json(columns: Columns, file: TextIO) -> None:
    """Write a list of row objects. NaN becomes null, and an infinity 1e999, which is valid JSON."""
    leads = [(", " if index else ",\n {") + json.dumps(name) + ": " for index, name in enumerate(columns)]
    chunks = _chunks(columns, [_json_cell] * len(columns))
    texts = (lines(chunk, leads, "}", "null", "1e999") for chunk in chunks)
    file.writelines(["[", next(texts, "").removeprefix(",\n ")])
    file.writelines(texts)
    file.write("]\n")


def _chunks(columns: Columns, spellers: list[Callable[[Any], str]]) -> Iterator[list[Any]]:
    step = max(1, CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, max(map(len, columns.values()), default=0), step):
        pairs = zip(columns.values(), spellers, strict=True)
        yield [_prepared(column[start : start + step], spell) for column, spell in pairs]


def _prepared(column: NDArray[Any], spell: Callable[[Any], str]) -> NDArray[Any] | list[str]:
    """Leave numbers to the extension, and spell anything else."""
    if column.dtype.kind in "fi":
        return np.ascontiguousarray(column, np.float64 if column.dtype.kind == "f" else np.int64)
    # A choice's rows share a few objects. Unlike equality, identity keeps 0 and False apart.
    values = column.tolist()
    ids = list(map(id, values))
    spelt = {key: spell(value) for key, value in dict(zip(ids, values, strict=True)).items()}
    return list(map(spelt.__getitem__, ids))


def _json_cell(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, Written):
        value = value.value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json_cell, value))}]"
    if isinstance(value, dict):
        entries = (f"{json.dumps(safe_str(key))}: {_json_cell(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    return json.dumps(value, default=safe_str)
