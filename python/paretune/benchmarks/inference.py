"""A search space from the columns of a table."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from paretune.kernels.arrays import Mask
from paretune.space import Choice, Column, Float, Int, Ordinal, Setting
from paretune.space.listed import identity
from paretune.tables.names import fold, marked_settings
from paretune.values import is_blank

# A number with more distinct values than this is a range, and not the rungs of a grid.
MAX_RUNGS = 20
MAX_CHOICES = 200
LABELS = {"row", "index", "id", "number", "trial", "run", "runid", "seed", "error", "column1"}


def likely_settings(
    columns: Mapping[str, Column], objectives: Collection[str], bookkeeping: Collection[str]
) -> list[str]:
    """Return the columns marked as settings, or those before the first objective, or else the others.

    The columns after an objective are mostly further results, which would give the answer away.
    """
    marked = [name for name in marked_settings(columns) if name not in objectives]
    if varied := [
        name for name in marked if len(_distinct(columns[name])) + _blanks(columns[name]).any() > 1
    ]:
        return varied
    names = [name for name in columns if name not in bookkeeping]
    first = min(map(names.index, objectives))
    for part in (names[:first], names[first:]):
        if found := [
            name for name in part if name not in objectives and _may_be_setting(name, columns[name])
        ]:
            return found
    raise ValueError("no column looks like a setting; name them with settings")


def _may_be_setting(name: str, column: Column) -> bool:
    values = _distinct(column)
    is_label = not _are_numbers(values) and (
        len(values) == len(column) > MAX_RUNGS / 4 or len(values) > MAX_CHOICES
    )
    is_counter = column.dtype.kind == "i" and len(column) > MAX_RUNGS and bool((np.diff(column) == 1).all())
    return len(values) > 1 and not is_label and not is_counter and fold(name) not in LABELS


def infer_space(columns: Mapping[str, Column]) -> dict[str, Setting]:
    """Return a setting per column. One with empty cells is conditional where another column explains them."""
    blanks = {name: _blanks(column) for name, column in columns.items()}
    distinct = {name: _distinct(column) for name, column in columns.items()}
    listed = [name for name, values in distinct.items() if len(values) <= MAX_RUNGS]
    space = {}
    for name, column in columns.items():
        values = distinct[name]
        when = None
        is_empty = blanks[name]
        # A parent has fewer gaps than its child, and only where the child has them too.
        parents = {
            other: columns[other]
            for other in listed
            if blanks[other].sum() < is_empty.sum() and is_empty[blanks[other]].all()
        }
        if is_empty.any() and not (values and (when := _condition(is_empty, parents))):
            values.append(column.item(is_empty.argmax()))
        space[name] = _setting(name, values).replace(when=when)
    return space


def _setting(name: str, values: list[Any]) -> Setting:
    if not _are_numbers(values) or values[-1] != values[-1]:  # A gap comes last.
        if len(values) > MAX_CHOICES:
            raise ValueError(
                f"column {name!r} has {len(values):,} values, with text or gaps among them; "
                "leave it out of settings, or give a space"
            )
        return Choice(values)
    if len(values) <= MAX_RUNGS:
        return Ordinal(sorted(values))
    low = min(values)
    middle = float(np.median(values))
    high = max(values)
    # The scale on which the median lies nearer the centre is the one that the values were drawn on.
    log = low > 0 and abs(np.log(middle / low) / np.log(high / low) - 0.5) < abs(
        (middle - low) / (high - low) - 0.5
    )
    return (Int if all(isinstance(value, int) for value in values) else Float)(low, high, log=bool(log))


def _condition(is_empty: Column, parents: Mapping[str, Column]) -> dict[str, list[Any]] | None:
    for parent, column in parents.items():
        active = _distinct(column[~is_empty])
        if set(map(identity, active)).isdisjoint(map(identity, _distinct(column[is_empty]))):
            return {parent: active}
    return None


def _blanks(column: Column) -> Mask:
    return np.fromiter(map(is_blank, column), bool) if column.dtype == object else column != column


def _distinct(column: Column) -> list[Any]:
    if column.dtype != object:
        return list(np.unique(column[column == column]).tolist())
    # Rows share a few objects, so most are passed over without a look at their value.
    objects = dict(zip(map(id, column), column, strict=True)).values()
    return list({identity(value): value for value in objects if not is_blank(value)}.values())


def _are_numbers(values: list[Any]) -> bool:
    return set(map(type, values)) <= {int, float} and np.inf not in map(abs, values)
