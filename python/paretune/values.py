"""The one entrance for outside data: what is a number, what is an array, and what is missing.

Missing are None, NaN, NumPy's masked entries, pandas' NA and NaT, and Polars' nulls. Among floats a missing
value becomes NaN, and among anything else None. No optional library is imported to recognise its types.
"""

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

PLAIN_TYPES = {type(None), bool, int, float, str}
MAX_EXACT_FLOAT = 2**53
_FLOAT_LIKE = {float, bool, np.float64, np.float32, np.int64}
_MISSING_TYPES = {"MaskedConstant", "NAType", "NaTType"}


def is_missing(value: object) -> bool:
    """Tell whether a single value stands for no value."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in _MISSING_TYPES


def is_blank(value: object) -> bool:
    """Tell whether a table's entry is missing, or is text with nothing in it."""
    return not value.strip() if isinstance(value, str) else is_missing(value)


def as_number(value: Any) -> float | None:
    """Return a number, or an array or tensor of one number, as a float. Anything else gives None.

    A missing number is NaN. None itself says nothing of being a number, and stays None.
    """
    if type(value) in _FLOAT_LIKE or (type(value) is int and value.bit_length() < 1000):
        return float(value)
    if type(value) is str or value is None:
        return None
    # A user's object may raise anything, even when asked for an attribute.
    with suppress(Exception):
        if type(value).__name__ in _MISSING_TYPES or (_has_mask(value) and value.mask.item()):
            return np.nan
        number = value.item() if hasattr(value, "item") else value
        if type(number).__name__ in _MISSING_TYPES:
            return np.nan
        if hasattr(number, "__float__"):
            return float(number)
    return None


def as_array(values: Any) -> NDArray[Any]:
    """Return an array, tensor, series, frame or nested list as a plain array, with no needless copy."""
    if type(values) is np.ndarray:
        array = values
    elif _has_mask(values):
        array = as_array(values.data)
        if values.mask.any():
            return np.where(values.mask, np.nan if array.dtype.kind == "f" else np.array(None), array)
    elif isinstance(values, list | tuple):
        return _from_nested(values)
    elif hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16 or float8.
        array = np.asarray(tensor.double() if tensor.is_floating_point() else tensor)
    elif hasattr(values, "__cuda_array_interface__") and hasattr(values, "get"):  # CuPy
        array = values.get()
    else:
        array = np.asarray(values)
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float64):  # the bfloat16 of JAX and TensorFlow
        return array.astype(np.float64)
    if array.dtype.kind == "O" and not _are_plain(entries := array.ravel().tolist()):
        return _as_objects(entries).reshape(array.shape)
    return array


def as_column(values: Any) -> NDArray[Any]:
    """Return a table's column, in which each value keeps its type.

    Only bools, only ints or only floats get that dtype. Any other column holds objects.
    """
    if hasattr(values, "to_numpy") and hasattr(values, "to_list"):
        array = values.to_numpy()
        # pandas and Polars turn integers with gaps into floats, which loses their type and large values.
        if array.dtype.kind in "biu" or (array.dtype.kind == "f" and "float" in str(values.dtype).lower()):
            return np.asarray(array)
        values = (
            values.astype(object).where(~values.isna(), None) if hasattr(values, "isna") else values
        ).to_list()
    if not isinstance(values, Sequence) or isinstance(values, str | bytes):
        array = as_array(values)
        return array.astype(object) if array.dtype.kind in "UT" else array
    types = set(map(type, values))
    if any(issubclass(kind, Enum) for kind in types):
        return _as_objects(values)
    for kind, dtype in ((bool | np.bool_, bool), (float | np.floating, float), (int | np.integer, np.int64)):
        if all(issubclass(found, kind) and (found is not bool or dtype is bool) for found in types) and types:
            with suppress(OverflowError):
                return np.array(values, dtype=dtype)
    return np.fromiter(values, object, len(values)) if types <= PLAIN_TYPES else _as_objects(values)


def as_numbers(column: NDArray[Any]) -> NDArray[np.float64] | None:
    """Return a column from `as_array` or `as_column` as floats, if each entry is a number or missing."""
    if column.dtype.kind != "O":
        return column.astype(np.float64) if column.dtype.kind in "fiub" else None
    numbers = []
    for value in column.tolist():
        if (number := np.nan if value is None else as_number(value)) is None:
            return None
        numbers.append(number)
    return np.array(numbers, dtype=np.float64)


def find_rounding_tie(values: Any, floats: NDArray[np.float64]) -> tuple[Any, Any] | None:
    """Return two different numbers in one column of `values` that are equal as `floats`, if there are any."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return None
    is_large = np.isfinite(floats) & (np.abs(floats) >= MAX_EXACT_FLOAT)
    if not floats.ndim or not is_large.any():
        return None
    # A frame, or a list, with floats beside its integers rounds them when it becomes one array.
    if hasattr(values, "columns"):
        values = list(zip(*(values[name].to_list() for name in values.columns), strict=True))
    exact = np.array(values if isinstance(values, list | tuple) else as_array(values), dtype=object)
    first: dict[tuple[Any, ...], Any] = {}
    for place in map(tuple, np.argwhere(is_large).tolist()):
        value = int(exact[place])
        if (other := first.setdefault((place[1:], floats[place]), value)) != value:
            return other, value
    return None


def safe_repr(value: object) -> str:
    """Return a value's `repr`, or its type's name if that fails."""
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def safe_str(value: object) -> str:
    """Return a value's `str`, or else its `safe_repr`."""
    try:
        return str(value)
    except Exception:
        return safe_repr(value)


def _has_mask(value: object) -> bool:
    # Importing numpy.ma takes milliseconds, and only a subclass of arrays can need it.
    is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    return is_subclass and isinstance(value, np.ma.MaskedArray)


def _are_plain(entries: Any) -> bool:
    return set(map(type, entries)) <= PLAIN_TYPES


def _as_objects(entries: Sequence[Any]) -> NDArray[Any]:
    """Return an array of the entries themselves, with None for the libraries' own marks of a gap."""
    kept = (None if type(value).__name__ in _MISSING_TYPES else value for value in entries)
    return np.fromiter(kept, object, len(entries))


def _from_nested(values: Sequence[Any]) -> NDArray[Any]:
    """NumPy drops the masks of a list's entries, and cannot read every tensor among them."""
    types = set(map(type, values))
    if types <= {list, tuple}:
        types = set(map(type, chain.from_iterable(values)))
    if all(kind in PLAIN_TYPES or issubclass(kind, np.generic) for kind in types):
        return as_array(np.asarray(values))
    return as_array(np.asarray([as_array(value)[()] for value in values]))
