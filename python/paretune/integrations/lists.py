"""Other libraries' plain lists of values as settings."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from paretune.space import Choice, Ordinal
from paretune.space.listed import Listed, bounded, identity


def setting_of_list(values: Iterable[Any]) -> Listed:
    """Return the distinct values as an `Ordinal` if all are numbers, and otherwise as a `Choice`."""
    distinct = list({identity(value): value for value in bounded(values, "a list of values")}.values())
    is_numeric = all(
        isinstance(value, Real) and not isinstance(value, bool) and value == value for value in distinct
    )
    return Ordinal(sorted(distinct)) if is_numeric and len(distinct) > 2 else Choice(distinct)
