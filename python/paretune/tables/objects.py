"""JSON files: a list of rows, a row per line, or an object of columns."""

import json
from typing import Any

from paretune.tables.memory import Columns, as_columns

# Logs keep a run's settings in an object under one of these keys.
NESTED = {"config": "config/", "params": "params."}


def read_json(text: str, is_lines: bool) -> Columns:
    """Return the columns of a JSON text. A file that is not named for it may hold an object per line too."""
    try:
        data = _lines(text) if is_lines else _document(text)
        return as_columns(data)
    except json.JSONDecodeError as error:
        raise ValueError(f"the file is not valid JSON: {error}") from None
    except (TypeError, RecursionError):
        raise ValueError("JSON must hold a list of row objects, or an object of columns") from None


def _document(text: str) -> Any:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _lines(text)
        raise
    is_one_row = isinstance(data, dict) and not all(isinstance(value, list | dict) for value in data.values())
    return [_flattened(data)] if is_one_row else data


def _lines(text: str) -> list[Any]:
    # Joining at the line ends keeps the line numbers of errors right.
    lines = text.rstrip().split("\n")
    joined = "\n".join(f"{line}," if line.strip() else "" for line in lines)
    return list(map(_flattened, json.loads(f"[{joined[:-1]}]")))


def _flattened(row: Any) -> Any:
    for key, prefix in NESTED.items():
        if isinstance(row, dict) and isinstance(row.get(key), dict):
            row |= {prefix + name: value for name, value in row.pop(key).items()}
    return row
