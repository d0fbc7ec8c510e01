"""Tables written as CSV or JSON, in which users' text stays text."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from paretune._core.table import lines
from paretune.tables.memory import Columns, as_columns

# The start of text that a spreadsheet would run as a formula. An apostrophe in front prevents that.
_needs_guard = re.compile(r"'*\s*[=+\-@\t\r]").match
_NUMBERS = (int, float, np.number)
CELLS_AT_ONCE = 50_000


def write_table(table: Any, path: str | os.PathLike[str]) -> None:
    """Write a table to a .csv, .tsv or .json file. `read_table` reads it back exactly."""
    columns, path = as_columns(table), Path(path).expanduser()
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
    blank, needs_quotes = '""' * (len(columns) == 1), re.compile(f'["\n{separator}]').search

    def cell(value: Any) -> str:
        text = _csv_text(value)
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text or blank

    file.write(separator.join(map(cell, columns)) + "\n")
    leads = ["", *[separator] * len(columns)]
    file.writelines(lines(chunk, leads, "\n", blank, "inf") for chunk in _chunks(columns, cell))


def write_json(columns: Columns, file: TextIO) -> None:
    """Write a list of row objects. NaN becomes null, and an infinity 1e999, which is valid JSON."""
    leads = [(", " if index else ",\n {") + json.dumps(name) + ": " for index, name in enumerate(columns)]
    texts = (lines(chunk, leads, "}", "null", "1e999") for chunk in _chunks(columns, _json_cell))
    file.writelines(["[", next(texts, "").removeprefix(",\n ")])
    file.writelines(texts)
    file.write("]\n")


def unguard(text: str) -> str:
    """Take off the apostrophe that `write_csv` put in front of text."""
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _chunks(columns: Columns, spell: Callable[[Any], str]) -> Iterator[list[Any]]:
    step = max(1, CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, max(map(len, columns.values()), default=0), step):
        yield [_prepared(column[start : start + step], spell) for column in columns.values()]


def _prepared(column: NDArray[Any], spell: Callable[[Any], str]) -> NDArray[Any] | list[str]:
    """Leave numbers to the extension, and spell anything else."""
    if column.dtype.kind in "fi":
        return np.ascontiguousarray(column, np.float64 if column.dtype.kind == "f" else np.int64)
    # A choice's rows share a few objects. Unlike equality, identity keeps 0 and False apart.
    values = column.tolist()
    ids = list(map(id, values))
    spelt = {key: spell(value) for key, value in dict(zip(ids, values, strict=True)).items()}
    return list(map(spelt.__getitem__, ids))


def _csv_text(value: Any) -> str:
    if value is None or isinstance(value, _NUMBERS):
        return "" if value is None or value != value else str(value)
    text = str(value).replace("\r\n", "\n").replace("\r", "\n").encode(errors="backslashreplace").decode()
    return f"'{text}" if _needs_guard(text) else text


def _json_cell(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value)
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
