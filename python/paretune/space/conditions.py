"""`when=`: checked, ordered, and turned into ranges of cells."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.space.listed import Listed, identity
from paretune.space.numeric import Int, Range
from paretune.space.setting import Setting

MAX_CONDITION_VALUES = 100_000


def parents_first(settings: Mapping[str, Setting]) -> list[str]:
    """Order the names so that each follows those that its condition names."""
    for name, setting in settings.items():
        for parent in setting.when:
            if parent not in settings:
                raise ValueError(
                    f"{name!r} depends on {parent!r}, which is no setting; {suggestion(parent, settings)}"
                )
    try:
        return list(
            TopologicalSorter({name: setting.when for name, setting in settings.items()}).static_order()
        )
    except CycleError as error:
        raise ValueError(f"the conditions form a circle: {' -> '.join(error.args[1])}") from None


def accepted_ranges(parent: Setting, wanted: Any) -> list[tuple[int, int]]:
    """Return the ranges of the parent's cells for which a condition holds."""
    if isinstance(parent, Int) and isinstance(wanted, range) and wanted and wanted.step == 1:
        wanted = Int(wanted[0], wanted[-1])
    if isinstance(parent, Listed) and isinstance(wanted, range | Range):
        wanted = [value for value in parent.known if _spans(wanted, value)]
    if isinstance(wanted, Range):
        if not isinstance(parent, Range) or wanted.high < parent.low or wanted.low > parent.high:
            raise ValueError(f"{wanted!r} lies outside {parent!r}")
        return [(parent.cell(max(wanted.low, parent.low)), parent.cell(min(wanted.high, parent.high)))]
    values = _listed_values(parent, wanted)
    if isinstance(parent, Range):
        if parent.size == np.inf:
            raise ValueError(
                "a continuous setting never hits a single value; give a range such as Float(0, 1)"
            )
        for value in values:
            if not _spans(parent, value) or (isinstance(parent, Int) and (value - parent.low) % parent.step):
                raise ValueError(f"{value!r} is not a value of {parent!r}")
    return [(cell, cell) for cell in map(parent.cell, values)]


def _listed_values(parent: Setting, wanted: Any) -> list[Any]:
    is_one_value = isinstance(parent, Listed) and identity(wanted) in map(identity, parent.known)
    if is_one_value or not isinstance(wanted, list | tuple | set | frozenset | range | np.ndarray):
        return [wanted]
    if not 0 < len(wanted) <= MAX_CONDITION_VALUES:
        raise ValueError(f"it must accept from 1 to {MAX_CONDITION_VALUES:,} values, not {len(wanted):,}")
    return list(wanted)


def _spans(span: range | Range, value: Any) -> bool:
    if not isinstance(value, int | float | np.number):
        return False
    return value in span if isinstance(span, range) else bool(span.low <= value <= span.high)
