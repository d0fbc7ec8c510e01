"""Grid search, with ladders of round numbers for settings that span decades."""

import math
from typing import Literal

import numpy as np

from paretune.arguments import flag, positive_number, suggestion, whole_number
from paretune.samplers.base import Proposals, Sampler, State
from paretune.samplers.base.sampler import BATCH_VALUES
from paretune.space import INACTIVE, Cells, Setting, Space
from paretune.space.numeric import Range

Rungs = Literal["1-10", "1-3-10", "1-2-5"]

MANTISSAS = {"1-10": (1,), "1-3-10": (1, 3), "1-2-5": (1, 2, 5)}
DEFAULT_POINTS = 5
MAX_POINTS = 1_000_000
# Up to this many values, a position among them is exact as a unit code.
MAX_VALUES = 2**48
BLOCK = 256


def ladder(low: float, high: float, rungs: Rungs = "1-3-10", *, zero: bool = False) -> list[float]:
    """Return the round numbers in a range, as values for an `Ordinal`.

    Args:
        low: The range's lower end, above 0.
        high: Its upper end.
        rungs: The round numbers of each decade: "1-10", "1-3-10" or "1-2-5".
        zero: Puts 0 first.

    Examples:
        >>> ladder(0.001, 0.1, zero=True)
        [0.0, 0.001, 0.003, 0.01, 0.03, 0.1]
    """
    low = positive_number(low, "low")
    high = positive_number(high, "high")
    mantissas = _mantissas(rungs)
    if low > high:
        raise ValueError(f"low is {low:g}, which is above high")
    decades = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    values = (float(f"{mantissa}e{decade}") for decade in decades for mantissa in mantissas)
    return [0.0] * flag(zero, "zero") + [value for value in values if low <= value <= high]


class Grid(Sampler):
    """Tries every combination in order, the last setting changing fastest, and then ends the search.

    A setting with `log=True` gets its ends and the round numbers of `ladder` between them. A continuous one
    gets 5 even steps, and any other all of its values.

    Args:
        points: Gives each `Float` and `Int` so many even steps on its own scale instead.
        ladder: The round numbers of each decade: "1-10", "1-3-10" or "1-2-5".
    """

    is_finite = True

    def __init__(self, points: int | None = None, ladder: Rungs = "1-3-10") -> None:
        self.points = None if points is None else whole_number(points, "points", 2, MAX_POINTS)
        _mantissas(ladder)
        self.ladder = ladder

    def start(self) -> None:
        space = self.problem.space
        self._plain = space.unconditional()
        self._values = [self._values_of(setting) for setting in space.settings.values()]
        sizes = zip(self._values, space.levels, strict=True)
        self._sizes = np.array(
            [min(size, MAX_VALUES) if few is None else len(few) for few, size in sizes], np.int64
        )
        # For each setting, how many combinations the later ones make at the least.
        self._least_leaves = {}
        leaves = 1
        for index in reversed(space.order):
            self._least_leaves[index] = leaves
            if not space.settings[space.names[index]].when:
                leaves = min(leaves * int(self._sizes[index]), MAX_VALUES)
        # The next combination's position among each setting's values. Empty once it has run out.
        self._digits = np.zeros(len(space), dtype=np.int64)

    def propose(self, count: int) -> Proposals:
        untried = self.problem.untried
        cells = np.empty((0, len(self._sizes)), dtype=np.int64)
        if len(self._digits) and untried.table is not None:
            cells = untried.table.open_rows()
            self._digits = self._digits[:0]
        while len(self._digits) and not len(cells):
            cells = self._advance(max(count, BLOCK))
            cells = cells[untried.mask(cells)]
        return Proposals(cells)

    @property
    def batch_size(self) -> int:
        return BATCH_VALUES // len(self._sizes)

    def state(self) -> State:
        return {"digits": self._digits}

    def restore(self, state: State) -> None:
        self._digits = state["digits"]

    def _advance(self, count: int) -> Cells:
        """Return the next `count` combinations, or as many as are left.

        They grow as a tree, a setting at a time, of which only the first few branches are kept.
        """
        space = self.problem.space
        is_resuming = True
        digits = np.zeros((1, len(space)), dtype=np.int64)
        for index in space.order:
            starts = np.zeros(len(digits), dtype=np.int64)
            ends = np.full(len(digits), self._sizes[index])
            if space.settings[space.names[index]].when:
                ends[self._cells(digits)[:, index] == INACTIVE] = 1
            # Only the first branch can have been begun by the call before.
            starts[:1] = self._digits[index] * is_resuming
            is_resuming &= bool((starts < ends)[:1].any())
            # Without that one, these hold `count` combinations and the next.
            wanted = count // self._least_leaves[index] + 2
            totals = np.minimum((ends - starts).clip(0, wanted).cumsum(), wanted)
            forks = np.diff(totals, prepend=0)
            digits = digits.repeat(forks, axis=0)
            digits[:, index] = np.arange(len(digits)) + (starts + forks - totals).repeat(forks)
        self._digits = digits[count : count + 1].reshape(-1)
        return self._cells(digits[:count])

    def _cells(self, digits: Cells) -> Cells:
        cells = self._plain.decode((digits + 0.5) / self._sizes)
        for index, values in enumerate(self._values):
            if values is not None:
                cells[:, index] = values[digits[:, index]]
        return self.problem.space.apply_conditions(cells)

    def _values_of(self, setting: Setting) -> Cells | None:
        """Return the cells of a range's chosen values; None for all the values of a setting."""
        if not isinstance(setting, Range) or setting.size <= (self.points or 1):
            return None
        if not (self.points or setting.log or setting.size == math.inf):
            return None
        low, high = setting.low, setting.high
        inner = [] if self.points or not setting.log else ladder(low, high, self.ladder)
        if not any(low < value < high for value in inner):
            count = self.points or DEFAULT_POINTS
            if setting.log:
                steps = np.geomspace(float(low), float(high), count)[1:-1]
            else:
                # Halving keeps the widest ranges from overflowing.
                steps = 2 * np.linspace(low / 2, high / 2, count)[1:-1]
            # Rounding turns 0.30000000000000004 into 0.3.
            scales = steps if setting.log else np.full_like(steps, high / 2 - low / 2)
            inner = list(map(round, steps.tolist(), (12 - np.ceil(np.log10(scales))).astype(int).tolist()))
        if setting.size == math.inf:
            return np.array([setting.cell(value) for value in sorted({low, high, *inner})])
        rungs = np.unique(np.rint((np.array([low, *inner, high], dtype=float) - low) / (setting.step or 1)))
        alone = Space({"x": setting.replace(when=None, log=False)})
        return alone.decode((rungs[:, None] + 0.5) / setting.size)[:, 0]


def _mantissas(rungs: str) -> tuple[int, ...]:
    if rungs not in MANTISSAS:
        raise ValueError(f"there is no ladder {rungs!r}; {suggestion(rungs, MANTISSAS)}")
    return MANTISSAS[rungs]
