"""Tables that are already in memory."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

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
        columns[name] = _as_array(values, name)
    lengths = {len(column): name for name, column in columns.items()}
    if len(lengths) > 1:
        listed = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise ValueError(f"the table's columns must have the same number of rows, but {listed}")
    return columns


def _named_columns(table: Any) -> Iterable[tuple[Any, Any]]:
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


def _as_array(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "to_numpy"):
        values = _from_series(values)
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return _from_list(values)
    array = np.asarray(values)
    if array.ndim != 1:
        found = f"an array of shape {array.shape}" if array.ndim else repr(values)
        raise TypeError(f"column {name!r} must be a list with one value per row, not {found}")
    return array.astype(object) if array.dtype.kind in "UT" else array


def _from_series(series: Any) -> Any:
    array = series.to_numpy()
    # Both libraries turn integers with gaps into floats, which would lose their type and large values.
    if array.dtype.kind in "biu" or "float" in str(series.dtype).lower():
        return array
    if hasattr(series, "isna"):
        return series.astype(object).where(~series.isna(), None).to_list()
    return series.to_list()


def _from_list(values: Sequence[Any]) -> NDArray[Any]:
    types = set(map(type, values))
    for kind, dtype in ((bool | np.bool_, bool), (float | np.floating, float), (int | np.integer, np.int64)):
        if all(issubclass(found, kind) and (found is not bool or dtype is bool) for found in types) and types:
            with suppress(OverflowError):
                return np.array(values, dtype=dtype)
    return np.fromiter(values, dtype=object, count=len(values))
