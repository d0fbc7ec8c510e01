"""JSON files: a list of rows, a row per line, or an object of columns."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.table import FLOAT, INTEGER, read_objects
from paretune.tables.memory import Columns, as_columns
from paretune.tables.options import MAX_COLUMNS
from paretune.values import as_column

# Logs keep a run's settings in an object under one of these keys.
NESTED = {"config": "config/", "params": "params."}


def read_json(text: str, is_lines: bool) -> Columns:
    """Return the columns of a JSON text. A file that is not named for it may hold an object per line too."""
    try:
        return (not is_lines and _object_of_columns(text)) or _rows(text)
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        raise ValueError(f"the file is not valid JSON: {error.msg}, in {near!r}") from None
    except RecursionError:
        raise ValueError("the file's JSON is nested too deeply") from None


def _object_of_columns(text: str) -> Columns | None:
    """Return None unless the text is a single object, of nothing but lists or objects."""
    if not (start := re.match(r"\s*(?={)", text)):
        return None
    first, end = json.JSONDecoder().raw_decode(text, start.end())
    kinds = set(map(type, first.values()))
    is_alone = not re.compile(r"\S").search(text, end)
    return as_columns(first) if is_alone and kinds in ({list}, {dict}) else None


def _rows(text: str) -> Columns:
    columns: Columns = {}
    for parent, key, kinds, bits, texts in read_objects(text, list(NESTED), MAX_COLUMNS):
        name = NESTED.get(parent, "") + json.loads(f'"{key}"')
        column = _column(kinds, bits, texts)
        if name in columns:
            # Two writers have spelt the key differently, with and without escapes.
            column = as_column(np.where(np.equal(column, np.array(None)), columns[name], column).tolist())
        columns[name] = column
    return columns


def _column(kinds: NDArray[np.uint8], bits: NDArray[np.int64], texts: list[str]) -> NDArray[Any]:
    """Return the column that `as_column` would make of the values."""
    is_float, is_integer = kinds == FLOAT, kinds == INTEGER
    if is_float.all() or is_integer.all():
        return bits.view(np.float64) if is_float[0] else bits
    others = np.fromiter(json.loads(f"[{','.join(texts)}]"), object)
    column = others[np.where(is_float | is_integer, 0, bits)]
    column[is_float] = bits[is_float].view(np.float64)
    column[is_integer] = bits[is_integer]
    is_bool = set(texts) <= {"null", "true", "false"} and bits.all() and not kinds.any()
    return column.astype(bool) if is_bool else column
