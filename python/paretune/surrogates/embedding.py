"""Unit codes as points between which distances make sense, in a bounded number of columns."""

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.kernels.gp import embed
from paretune.space import Space

#: As the length of a choice's columns, this puts two of its values 1 apart, as the ends of a range are.
UNIT_APART = 0.5**0.5
# Past so many columns for the values of choices, each choice gets its share of them, within these limits.
MAX_CHOICE_COLUMNS = 1024
MIN_SHARE = 16
MAX_SHARE = 64


class Embedding:
    """A column for each number, and for each value of a `Choice` unless it has very many.

    Args:
        length: The length of an active choice's columns, as a vector.
        max_width: The most columns for one choice; None leaves that to the total.
    """

    def __init__(self, space: Space, length: float, max_width: int | None = None) -> None:
        widths = np.where(space.is_choice, space.levels, 1).astype(np.int64)
        if widths.sum() - len(space) > MAX_CHOICE_COLUMNS:
            share = MAX_CHOICE_COLUMNS // np.count_nonzero(space.is_choice)
            widths = np.minimum(widths, np.clip(share, MIN_SHARE, MAX_SHARE))
        widths = widths.clip(max=max_width or widths.max())
        #: The setting of each column.
        self.owners = np.repeat(np.arange(len(space)), widths)
        self._length = length
        self._values = np.where(space.is_choice, space.levels, 0).astype(np.uintp)
        self._widths = widths.astype(np.uintp)

    @property
    def width(self) -> int:
        return len(self.owners)

    def __call__(self, unit: Floats) -> Floats:
        """Return a point per row. An inactive number lies at 0.5, and an inactive choice at the origin."""
        return embed(np.ascontiguousarray(unit), self._values, self._widths, self._length)
