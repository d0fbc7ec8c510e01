"""Pickling that also takes closures, and what a script or a notebook defines."""

import io
import marshal
import sys
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    #: The classes and functions of the main module that have been met so far, by name.
    definitions: dict[str, Any]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and _is_defined_in_main(value):
            self.definitions[value.__name__] = value
        # cloudpickle's own way drops the file's name, which a failed trial's traceback should show.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _WithDefinitions(NamedTuple):
    """Unpickles as `value`. `definitions` fills while that is pickled, and is whole when its turn comes."""

    value: Any
    definitions: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _define_in_main, tuple(self)


def by_value(value: Any) -> bytes:
    """Return a pickle that needs nothing from this program's main module."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.definitions = {}
    pickler.dump(_WithDefinitions(value, pickler.definitions))
    return buffer.getvalue()


def _is_defined_in_main(definition: Any) -> bool:
    main = sys.modules["__main__"]
    return definition.__module__ == "__main__" and vars(main).get(definition.__name__) is definition


def _define_in_main(value: Any, definitions: dict[str, Any]) -> Any:
    # `torch.save` and `joblib.dump` look a model's class up there, and would fail in a worker without it.
    for name, definition in definitions.items():
        vars(sys.modules["__main__"]).setdefault(name, definition)
    return value
