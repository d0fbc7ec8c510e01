"""Python values as JSON that keeps their types, and arrays as bytes. Nothing is ever pickled."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.space.setting import PLAIN_TYPES

Arrays: TypeAlias = dict[str, NDArray[Any]]

MAX_DEPTH = 32


def to_plain(value: Any, *, exact: bool = False, depth: int = 0) -> Any:
    """Return a value as JSON data. What JSON lacks takes its nearest form; with `exact` it raises."""
    if type(value) in PLAIN_TYPES:
        return value
    if depth < MAX_DEPTH:
        if type(value) is list or type(value) is tuple:
            items = [to_plain(item, exact=exact, depth=depth + 1) for item in value]
            return items if type(value) is list else {"$tuple": items}
        if type(value) is dict:
            return _dict_to_plain(value, exact, depth + 1)
        if isinstance(value, np.generic) or (not exact and hasattr(value, "tolist")):
            return to_plain(value.tolist(), exact=exact, depth=depth + 1)
        if not exact and isinstance(value, Mapping | list | tuple):
            return to_plain(dict(value) if isinstance(value, Mapping) else list(value), depth=depth + 1)
    if exact:
        raise TypeError(f"{value!r} is not None, a bool, a number, text, or a list, tuple or dict of those")
    return str(value) if isinstance(value, str | PathLike) else repr(value)


def _dict_to_plain(value: dict[Any, Any], exact: bool, depth: int) -> dict[str, Any]:
    plain = {}
    for key, item in value.items():
        if type(key) is not str or key.startswith("$"):
            pairs = value.items()
            return {"$dict": [[to_plain(part, exact=exact, depth=depth) for part in pair] for pair in pairs]}
        plain[key] = item if type(item) in PLAIN_TYPES else to_plain(item, exact=exact, depth=depth)
    return plain


def _from_plain(data: dict[str, Any]) -> Any:
    if "$tuple" in data:
        return tuple(data["$tuple"])
    return dict(data["$dict"]) if "$dict" in data else data


_decode = json.JSONDecoder(object_hook=_from_plain).decode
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
    fields, arrays, offset = _decode(header), {}, 0
    for name, dtype, shape in fields.pop("arrays"):
        if dtype[1] not in "biuf":
            raise ValueError(f"an array has the type {dtype!r}")
        arrays[name] = np.ndarray(shape, dtype, data, offset)
        offset += arrays[name].nbytes
    return fields, arrays
