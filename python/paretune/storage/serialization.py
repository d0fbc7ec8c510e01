"""Python values as JSON that keeps their types, and arrays as bytes. Nothing is ever pickled."""

import json
import logging
from collections.abc import Iterable, Mapping
from decimal import Decimal
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]

MAX_DEPTH = 32
# A user's value lies this deep in a header: fields, list of trials, trial, metrics, value.
VALUE_DEPTH = 4
# Both databases refuse a header of 1 GB, and the result would be lost with it.
MAX_VALUE_BYTES = 2**28
ITEM_BYTES = 20
CONTAINER_BYTES = 100
# Python may refuse to convert more than 640 decimal digits.
MAX_DECIMAL_BITS = 2048

logger = logging.getLogger("paretune")


def to_plain(value: Any, *, exact: bool = False) -> Any:
    """Return a value as JSON data. What JSON lacks takes its nearest form; with `exact` it raises."""
    return _Converter(exact).convert(value, 0)


class _TooLargeError(Exception):
    pass


class _Converter:
    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._ancestors: set[int] = set()
        #: About how long the JSON of the user's value is so far.
        self._bytes = 0

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is float or kind is bool or value is None:
            return value
        if kind is int:
            return value if value.bit_length() <= MAX_DECIMAL_BITS else {"$int": hex(value)}
        if depth <= VALUE_DEPTH:
            self._bytes = 0
        try:
            if kind is str:
                self._count(len(value) * (1 if value.isascii() else 6), depth)
                return value
            return self._nested(value, depth)
        except _TooLargeError:
            if depth > VALUE_DEPTH:
                raise
            logger.warning(
                "a %s of over %d MB is left out of the store", kind.__name__, MAX_VALUE_BYTES >> 20
            )
            return f"<{kind.__name__} too large to store>"

    def _count(self, size: int, depth: int) -> None:
        self._bytes += size
        if self._bytes > MAX_VALUE_BYTES and depth >= VALUE_DEPTH and not self._exact:
            raise _TooLargeError

    def _nested(self, value: Any, depth: int) -> Any:
        kind, identity = type(value), id(value)
        if depth >= MAX_DEPTH or identity in self._ancestors:
            if self._exact:
                raise TypeError(f"a {kind.__name__} contains itself, or is nested over {MAX_DEPTH} deep")
            return "..."
        self._ancestors.add(identity)
        try:
            if kind is list:
                return self._items(value, depth)
            if kind is tuple:
                return {"$tuple": self._items(value, depth)}
            if kind is dict:
                return self._pairs(value.items(), depth)
            if self._exact and not isinstance(value, np.generic):
                raise TypeError(
                    f"{_text(value)} is not None, a bool, a number, text, or a list, tuple or dict of those"
                )
            return self._nearest(value, depth)
        finally:
            self._ancestors.remove(identity)

    def _items(self, items: list[Any] | tuple[Any, ...], depth: int) -> list[Any]:
        self._count(CONTAINER_BYTES + ITEM_BYTES * len(items), depth)
        return [item if type(item) is float else self.convert(item, depth + 1) for item in items]

    def _pairs(self, items: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        pairs = list(items)
        self._count(CONTAINER_BYTES + 2 * ITEM_BYTES * len(pairs), depth)
        names = {key for key, _ in pairs if type(key) is str and key[:1] != "$"}
        if len(names) < len(pairs):
            return {"$dict": [[self.convert(part, depth + 1) for part in pair] for pair in pairs]}
        return {key: item if type(item) is float else self.convert(item, depth + 1) for key, item in pairs}

    def _nearest(self, value: Any, depth: int) -> Any:
        """Convert a value of any other type, whose methods are the user's code and may well fail."""
        kind = type(value)
        try:
            # A Series or a DataFrame is no Mapping, but has labels to keep.
            if isinstance(value, Mapping) or (hasattr(kind, "items") and hasattr(kind, "index")):
                return self._pairs(value.items(), depth)
            if isinstance(value, np.ndarray) and ITEM_BYTES * value.size > MAX_VALUE_BYTES:
                raise _TooLargeError
            # The `tolist` of a long double returns a long double.
            if hasattr(kind, "tolist") and type(listed := value.tolist()) is not kind:
                return self.convert(listed, depth + 1)
            if isinstance(value, list | tuple):
                return self._items(list(value), depth)
        except Exception as error:
            if self._exact or isinstance(error, _TooLargeError):
                raise
        if self._exact:
            raise TypeError(f"{value!r} has no equal among Python's own numbers")
        return self.convert(_text(value), depth)


def _text(value: Any) -> str:
    try:
        return str.__str__(str(value) if isinstance(value, str | PathLike) else repr(value))
    except Exception:
        return object.__repr__(value)


def _from_plain(data: dict[str, Any]) -> Any:
    if len(data) != 1:
        return data
    if "$tuple" in data:
        return tuple(data["$tuple"])
    if "$dict" in data:
        pairs = data["$dict"]
        mapping = {_hashable(key): item for key, item in pairs}
        # Labels can repeat, and different keys can have one `repr`.
        return mapping if len(mapping) == len(pairs) else pairs
    return int(data["$int"], 16) if "$int" in data else data


def _hashable(key: Any) -> Any:
    """Return a key whose nearest form was a list or a dict, such as a named tuple, as a tuple."""
    if isinstance(key, list | tuple | dict):
        return tuple(map(_hashable, key.items() if isinstance(key, dict) else key))
    return key


_decode = json.JSONDecoder(object_hook=_from_plain).decode
# Earlier releases wrote integers of any length in decimal, if the program had lifted Python's limit.
_decode_long = json.JSONDecoder(object_hook=_from_plain, parse_int=lambda text: int(Decimal(text))).decode
_encode = json.JSONEncoder(separators=(",", ":")).encode


def pack(fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> tuple[str, bytes]:
    """Return JSON that holds `fields` and describes the arrays, and the arrays' little-endian bytes."""
    stored = {
        name: np.asarray(array, array.dtype.newbyteorder("<"), order="C") for name, array in arrays.items()
    }
    layout = [[name, array.dtype.str, array.shape] for name, array in stored.items()]
    header = _encode({**to_plain(dict(fields)), "arrays": layout})
    return header, b"".join(array.reshape(-1).view(np.uint8).data for array in stored.values())


def unpack(header: str, data: bytes) -> tuple[dict[str, Any], Arrays]:
    """Undo `pack`. The arrays are read-only views of `data`."""
    try:
        fields = _decode(header)
    except ValueError:
        fields = _decode_long(header)
    arrays: Arrays = {}
    offset = 0
    for name, dtype, shape in fields.pop("arrays"):
        if dtype[1] not in "biuf":
            raise ValueError(f"an array has the type {dtype!r}")
        arrays[name] = np.ndarray(shape, dtype, data, offset)
        offset += arrays[name].nbytes
    return fields, arrays
