"""A setting over some trials, in the one form that figures and tables need."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.results.scales import suits_log
from paretune.space import INACTIVE, Cells, Column, Int, Ordinal, Setting
from paretune.space.listed import Listed, identity
from paretune.space.numeric import Range
from paretune.values import is_blank

MAX_TEXT = 200
# An `Int` or a table's column with no more values than this is drawn like an `Ordinal`.
FEW_VALUES = 8


@dataclass(frozen=True)
class Variable:
    name: str
    #: The number itself, or an index into `labels`; NaN where the trial does not have the setting.
    positions: Floats
    #: A float, or any other value as text; "" where the trial does not have the setting.
    values: list[float | str]
    labels: list[str] | None = None
    is_ordered: bool = True
    log: bool = False


def variable_of_setting(name: str, setting: Setting, cells: Cells) -> Variable:
    is_active = cells != INACTIVE
    if isinstance(setting, Listed):
        positions = np.where(is_active, cells, np.nan)
        return _listed(name, positions, setting.known, isinstance(setting, Ordinal))
    if isinstance(setting, Int) and setting.size <= FEW_VALUES:
        levels = np.unique(cells[is_active])
        return _listed(name, np.where(is_active, levels.searchsorted(cells), np.nan), levels.tolist(), True)
    numbers = np.full(len(cells), None)
    numbers[is_active] = setting.column(cells[is_active])
    return _numeric(name, numbers.tolist(), isinstance(setting, Range) and setting.log)


def variable_of_numbers(name: str, numbers: Floats) -> Variable:
    return Variable(name, numbers, ["" if value != value else value for value in numbers.tolist()])


def variable_of_column(name: str, column: Column) -> Variable:
    """Read a table's column, whose kind has to be told from its values."""
    values = column.tolist()
    known = {identity(value): value for value in values if not is_blank(value)}
    is_numeric = all(map(_is_number, known.values()))
    if is_numeric and len(known) > FEW_VALUES:
        numbers = [None if is_blank(value) else value for value in values]
        return _numeric(name, numbers, suits_log(np.array(numbers, dtype=np.float64)))
    if not is_numeric and len(set(map(type, known.values()))) > 1 and any(value is None for value in values):
        known[identity(None)] = None  # Among values of several types, None is one more and no gap.
    levels = sorted(known.values(), key=float if is_numeric else str)
    index = {identity(level): position for position, level in enumerate(levels)}
    positions = np.array([index.get(identity(value), np.nan) for value in values], dtype=np.float64)
    return _listed(name, positions, levels, is_numeric)


def text_of(value: Any, digits: int = 4) -> str:
    """Write a value for reading: a float rounded, and long text cut."""
    if not isinstance(value, float):
        return shortened(str(value), MAX_TEXT)
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _is_number(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) < sys.float_info.max
    return isinstance(value, Real)


def _numeric(name: str, numbers: list[Any], log: bool) -> Variable:
    values = ["" if n is None else n if isinstance(n, float) else str(n) for n in numbers]
    positions = np.array(numbers, dtype=np.float64)
    return Variable(name, positions, values, log=log and not (positions <= 0).any())


def _listed(name: str, positions: Floats, levels: Sequence[Any], is_ordered: bool) -> Variable:
    labels = [str(getattr(level, "__name__", level)) for level in levels]
    if "" in map(str.strip, labels) or len(set(labels)) < len(labels):
        labels = list(map(repr, levels))  # This tells "0" from 0.
    labels = [shortened(label, MAX_TEXT) for label in labels]
    values: list[float | str] = ["" if at != at else labels[int(at)] for at in positions.tolist()]
    return Variable(name, positions, values, labels, is_ordered)
