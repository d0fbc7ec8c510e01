"""Settings that take one of a list of values."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Set
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from paretune.errors import TooLargeError
from paretune.kernels.space import Axis
from paretune.space.setting import INACTIVE, Cells, Column, Setting, When
from paretune.values import MAX_EXACT_FLOAT, is_missing, safe_str

MAX_VALUES = 1_000_000


class Listed(Setting):
    """One of `values`. Cells index `known`, where values that only older trials use come last."""

    def __init__(self, values: Iterable[Any], *, when: When = None) -> None:
        super().__init__(when)
        kind = type(self).__name__
        if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
            # A set's order changes from one process to the next, and the trials with it.
            raise TypeError(f"{kind} takes a list of values, not {values!r}")
        self.values = self.known = tuple(map(_native, bounded(values, kind)))
        if not self.values:
            raise ValueError(f"{kind} needs at least one value")
        self._indices: dict[Hashable, int] = {}
        for index, value in enumerate(self.values):
            if self._indices.setdefault(identity(value), index) != index:
                raise ValueError(f"{self!r} lists {value!r} twice")

    @property
    def size(self) -> int:
        return len(self.values)

    def axis(self) -> Axis:
        return Axis.integer(0, 1, self.size - 1, False)

    def arguments(self) -> dict[str, Any]:
        return {"values": list(self.values)}

    def with_retired(self, values: Iterable[Any]) -> Self:
        """Return a copy that can also hold `values`, without proposing them."""
        wider = type(self)(self.values, when=self.when)
        known = list(self.values)
        for value in (*self.known[self.size :], *values):
            if wider._indices.setdefault(identity(value), len(known)) == len(known):  # noqa: SLF001
                known.append(value)
        wider.known = tuple(known)
        return wider

    def cell(self, value: object) -> int:
        value = _native(value)
        index = self._indices.get(identity(value))
        if index is None:
            index = next((self._aliases[alias] for alias in _aliases(value) if alias in self._aliases), None)
        if index is None:
            raise ValueError(f"{value!r} is not one of {list(self.values)!r:.1000}")
        return index

    def column(self, cells: Cells) -> Column:
        inactive = cells == INACTIVE
        if not inactive.any():
            return self._array[cells]
        padding = np.nan if self._array.dtype.kind == "f" else None
        padded = np.fromiter((*self.known, padding), dtype=object if padding is None else np.float64)
        return padded[np.where(inactive, -1, cells)]

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether every value is a number that a float holds exactly."""
        return all(
            isinstance(value, float) or (isinstance(value, int) and abs(value) <= MAX_EXACT_FLOAT)
            for value in self.known
        )

    @cached_property
    def _array(self) -> Column:
        """The values in a plain dtype where they share one, and as the objects themselves otherwise."""
        if {type(value) for value in self.known} in ({bool}, {int}, {float}):
            array = np.array(self.known)
            if list(map(identity, array.tolist())) == list(map(identity, self.known)):
                return array
        return np.fromiter(self.known, dtype=object)

    @cached_property
    def _aliases(self) -> dict[Hashable, int]:
        indices: dict[Hashable, int] = {}
        shared = set()
        for index, value in enumerate(self.known):
            for alias in _aliases(value):
                # An entry that is as near to two texts, or to two floats, finds neither.
                first = indices.setdefault(alias, index)
                if first != index and type(self.known[first]) is type(value):
                    shared.add(alias)
        return {alias: index for alias, index in indices.items() if alias not in shared}


class Ordinal(Listed):
    """A setting that takes one of a list of values, whose order has meaning.

    Args:
        values: The values, in order. Samplers take neighbours to be alike.
        when: Makes the setting exist only while others have the given values, as in `{"optimizer": "sgd"}`.
    """


class Choice(Listed):
    """A setting that takes one of a list of values, which have no order.

    Args:
        values: Any objects. A stored study takes only numbers, text, None, and lists and dicts of those.
        when: Makes the setting exist only while others have the given values, as in `{"optimizer": "sgd"}`.
    """


def bounded(values: Iterable[Any], owner: str) -> list[Any]:
    """Return the values as a list. Too many are refused before they are all made."""
    listed = list(islice(values, MAX_VALUES + 1))
    if len(listed) > MAX_VALUES:
        raise TooLargeError(f"{owner} takes at most {MAX_VALUES:,} values; use Int or Float for a long range")
    return listed


def identity(value: Any) -> Hashable:
    """Return a key that tells 0, 0.0, False and "0" apart, also inside containers."""
    value = _native(value)
    if isinstance(value, list | tuple):
        return type(value), tuple(map(identity, value))
    if isinstance(value, dict):
        return dict, frozenset((identity(key), identity(item)) for key, item in value.items())
    if isinstance(value, float):
        return float, repr(value)
    kind: object = type(value)
    return kind, value if isinstance(value, Hashable) else id(value)


def _native(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _aliases(value: Any) -> list[Hashable]:
    """List the looser forms by which a table's entry finds its value, the closest first."""
    written = safe_str(value)
    text = written.strip()
    folded = unicodedata.normalize("NFC", text).casefold().replace("\r\n", "\n")
    forms: list[Hashable] = [("written", written), text, ("folded", folded)]
    if is_missing(value) or not written:
        forms.insert(0, ("empty",))
    if isinstance(value, list | tuple):
        forms.append(identity(tuple(value)))
    with suppress(ValueError):
        if text.lstrip("+-").isdecimal():
            forms.append(int(text))
        else:
            # Sums such as 0.1 + 0.2 are off in their last digits.
            forms += [float(text), ("rounded", f"{float(text):.12g}")]
    return forms
