"""Pickling that also takes closures, and what a script or a notebook defines."""

import io
import marshal
from types import CodeType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle's own way drops the file's name, which a failed trial's traceback should show.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def by_value(value: Any) -> bytes:
    """Return a pickle that needs nothing from this program's main module."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()
