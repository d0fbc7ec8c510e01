"""Ranges of floats and integers."""

import math
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import Any

import numpy as np

from paretune.arguments import flag, positive_number, real_number, whole_number
from paretune.kernels.space import Axis, Codec
from paretune.space.setting import INACTIVE, Cells, Column, Setting, When
from paretune.values import MAX_EXACT_FLOAT

MAX_INTEGER = 2**63 - 1
# Lets Float(0, 1, step=1/3) reach its end in spite of rounding.
STEP_SLACK = Decimal("1e-9")
# How far rounding, also to 32 bits, may have moved a value off its step: as shares of the step and of itself.
STEP_TOLERANCE = 1e-6
FLOAT32_TOLERANCE = 1e-7


class Range(Setting):
    """Numbers from `low` to `high`, both included."""

    def __init__(self, low: float, high: float, log: bool, step: float | None, when: When) -> None:
        super().__init__(when)
        self.low = low
        self.high = high
        self.log = flag(log, "log")
        self.step = step
        if low > high:
            raise ValueError(f"{self!r}: low is above high")
        if log and low <= 0:
            raise ValueError(f"{self!r}: log=True needs a low above 0")

    def arguments(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log, "step": self.step}


class Float(Range):
    """A setting that takes any float in a range.

    Args:
        low: The least value.
        high: The greatest value, which is included.
        log: Searches on a log scale, as suits a learning rate. `low` must then be above 0.
        step: Allows only `low`, `low + step`, and so on.
        when: Makes the setting exist only while others have the given values, as in `{"optimizer": "sgd"}`.
    """

    def __init__(
        self, low: float, high: float, *, log: bool = False, step: float | None = None, when: When = None
    ) -> None:
        step = None if step is None else positive_number(step, "step")
        super().__init__(real_number(low, "low"), real_number(high, "high"), log, step, when)
        if step and max(abs(self.low), abs(self.high)) / step > MAX_EXACT_FLOAT / 4:
            raise ValueError(f"{self!r}: the step is finer than floats are; leave it out")

    @property
    def size(self) -> float:
        if self.step is None:
            return 1 if self.low == self.high else math.inf
        low, high, step = (Decimal(repr(value)) for value in (self.low, self.high, self.step))
        return int((high - low) / step + STEP_SLACK) + 1

    def axis(self) -> Axis:
        if self.step is None:
            return Axis.real(self.low, self.high, self.log)
        low, step = Decimal(repr(self.low)), Decimal(repr(self.step))
        decimals = max(-int(number.as_tuple().exponent) for number in (low, step))
        # Powers of ten are exact floats only up to 1e22.
        divisor = 10**decimals if 0 < decimals <= 22 else 1
        last_index = int(self.size) - 1
        return Axis.stepped(
            float(low * divisor), float(step * divisor), divisor, self.high, last_index, self.log
        )

    def cell(self, value: object) -> int:
        number = float(_as_decimal(value))
        if not math.isfinite(number):
            raise ValueError(f"{value!r} is not a finite number")
        return int(self._on_steps(np.array([number + 0.0])).item())

    def cells(self, values: Column) -> Cells:
        if values.dtype.kind not in "fiu" or np.isinf(values).any():
            return super().cells(values)
        return np.where(np.isnan(values), INACTIVE, self._on_steps(values.astype(np.float64) + 0.0))

    def _on_steps(self, numbers: Column) -> Cells:
        """Return the numbers' cells. One that misses a step only by rounding gets that step's."""
        cells = numbers.view(np.int64)
        if self.step is None:
            return cells
        codec = Codec([self.axis()], [("", None)], [])
        nearest = codec.decode(codec.encode(cells.reshape(-1, 1))).ravel()
        is_near = np.isclose(numbers, nearest.view(np.float64), FLOAT32_TOLERANCE, STEP_TOLERANCE * self.step)
        return np.where(is_near, nearest, cells)

    def column(self, cells: Cells) -> Column:
        floats = cells.view(np.float64)
        inactive = cells == INACTIVE
        return np.where(inactive, np.nan, floats) if inactive.any() else floats


class Int(Range):
    """A setting that takes an integer in a range.

    Args:
        low: The least value.
        high: The greatest value, which is included.
        log: Searches on a log scale, as suits a layer's width. `low` must then be above 0.
        step: Allows only `low`, `low + step`, and so on.
        when: Makes the setting exist only while others have the given values, as in `{"optimizer": "sgd"}`.
    """

    low: int
    high: int
    step: int

    def __init__(self, low: int, high: int, *, log: bool = False, step: int = 1, when: When = None) -> None:
        low = whole_number(low, "low", -MAX_INTEGER, MAX_INTEGER)
        high = whole_number(high, "high", -MAX_INTEGER, MAX_INTEGER)
        super().__init__(low, high, log, whole_number(step, "step", 1, MAX_INTEGER), when)

    @property
    def size(self) -> int:
        return (self.high - self.low) // self.step + 1

    def axis(self) -> Axis:
        return Axis.integer(self.low, self.step, self.size - 1, self.log)

    def cell(self, value: object) -> int:
        number = _as_decimal(value)
        if not number.is_finite() or abs(number) > MAX_INTEGER or number != int(number):
            raise ValueError(f"{value!r} is not a 64-bit whole number")
        return int(number)

    def cells(self, values: Column) -> Cells:
        return values.astype(np.int64) if values.dtype.kind == "i" else super().cells(values)

    def column(self, cells: Cells) -> Column:
        inactive = cells == INACTIVE
        if not inactive.any():
            return cells
        if np.abs(cells[~inactive]).max(initial=0) <= MAX_EXACT_FLOAT:
            return np.where(inactive, np.nan, cells)
        values = cells.astype(object)
        values[inactive] = None
        return values


def _as_decimal(value: Any) -> Decimal:
    try:
        if isinstance(value, str):
            return Decimal(value)
        return Decimal(int(value) if isinstance(value, Integral) else float(value))
    except (InvalidOperation, TypeError, ValueError, OverflowError):
        raise ValueError(f"{value!r} is not a number") from None
