"""What every kind of setting provides.

A trial's settings are a row of int64 *cells*: an integer itself, the bits of a float, or an index into
a list of values. That is exact for every kind, and can be hashed and stored as it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.space import INACTIVE as INACTIVE
from paretune.kernels.space import Axis
from paretune.values import PLAIN_TYPES, is_blank

Cells: TypeAlias = NDArray[np.int64]
Column: TypeAlias = NDArray[Any]
When: TypeAlias = Mapping[str, Any] | None


class Setting(ABC):
    """One dimension of a search space."""

    def __init__(self, when: When) -> None:
        if when is not None and not isinstance(when, Mapping):
            raise TypeError(f"when must map other settings to values, as in {{'kind': 'sgd'}}, not {when!r}")
        self.when: dict[str, Any] = dict(when or {})

    @property
    @abstractmethod
    def size(self) -> float:
        """How many values it has: infinite for a continuous range."""

    @abstractmethod
    def axis(self) -> Axis:
        """Describe it to the codec."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """Return the arguments that would build it again, apart from `when`."""

    @abstractmethod
    def cell(self, value: object) -> int:
        """Return the cell of a value or of its text, in range or not. `ValueError` if it has none."""

    @abstractmethod
    def column(self, cells: Cells) -> Column:
        """Return the values of cells, with NaN or None where the setting is inactive."""

    def cells(self, values: Column) -> Cells:
        """Return the cells of a table's column. An empty entry that is not a value gives `INACTIVE`."""
        # Each distinct entry is looked up once.
        if values.dtype.kind in "fiub":
            distinct, rows = np.unique(values, return_inverse=True)
            return np.fromiter(map(self._cell_or_inactive, distinct.tolist()), np.int64)[rows]
        entries = values.tolist()
        look_up = self._cell_or_inactive
        if set(map(type, entries)) <= PLAIN_TYPES:
            look_up = lru_cache(maxsize=None, typed=True)(look_up)
        return np.fromiter(map(look_up, entries), np.int64, len(entries))

    def _cell_or_inactive(self, value: object) -> int:
        try:
            return self.cell(value)
        except ValueError:
            if is_blank(value):
                return INACTIVE
            raise

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some arguments changed."""
        return type(self)(**{**self.arguments(), "when": self.when, **changes})

    def __repr__(self) -> str:
        shown = {**self.arguments(), "when": self.when or None}.items()
        listed = (f"{name}={value!r}" for name, value in shown if value is not None and value is not False)
        return f"{type(self).__name__}({', '.join(listed)})"
