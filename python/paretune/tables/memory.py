"""Tables that are already in memory."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.values import as_column, safe_repr

Columns: TypeAlias = dict[str, NDArray[Any]]


def as_columns(table: Any) -> Columns:
    """Return a dict of columns, a pandas or Polars frame, or a list of row dicts as equally long arrays.

    A column of only bools, only ints or only floats gets that dtype. Any other becomes an object
    array in which each value keeps its type, with None for a missing one. Arrays are not copied.
    """
    columns: Columns = {}
    for name, values in _named_columns(table):
        if not isinstance(name, str):
            raise TypeError(f"the table's column names must be text, not {name!r}")
        if name in columns:
            raise ValueError(f"the table has two columns named {name!r}; rename one")
        columns[name] = _checked_column(values, name)
    lengths = {len(column): name for name, column in columns.items()}
    if len(lengths) > 1:
        listed = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise ValueError(f"the table's columns must have the same number of rows, but {listed}")
    return columns


def _named_columns(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, Mapping) and table and all(isinstance(column, dict) for column in table.values()):
        # pandas writes each column as a dict by the rows' labels.
        labels = dict.fromkeys(chain.from_iterable(table.values()))
        return ((name, list(map(column.get, labels))) for name, column in table.items())
    if hasattr(table, "items"):  # a dict or a pandas frame
        return table.items()  # type: ignore[no-any-return]
    if hasattr(table, "iter_columns"):  # a Polars frame
        return ((series.name, series) for series in table.iter_columns())
    if isinstance(table, np.ndarray) and table.dtype.names:
        return ((name, table[name]) for name in table.dtype.names)
    if isinstance(table, Iterable) and not isinstance(table, str | bytes):
        rows = list(table)
        if all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            names = dict.fromkeys(chain.from_iterable(rows))
            return ((name, [row.get(name) for row in rows]) for name in names)
    raise TypeError(
        "the table must be a dict of columns, a pandas or Polars frame, or a list of row dicts, "
        f"not this {type(table).__name__}"
    )


def _checked_column(values: Any, name: str) -> NDArray[Any]:
    column = as_column(values)
    if column.ndim != 1:
        found = f"an array of shape {column.shape}" if column.ndim else safe_repr(values)
        raise TypeError(f"column {name!r} must be a list with one value per row, not {found}")
    return column
