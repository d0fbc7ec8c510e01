"""Unit codes as points between which distances make sense, in a bounded number of columns."""

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.space import Space

#: As the length of a choice's columns, this puts two of its values 1 apart, as the ends of a range are.
UNIT_APART = 0.5**0.5
# Past so many columns for the values of choices, each choice gets its share of them, within these limits.
MAX_CHOICE_COLUMNS = 1024
MIN_SHARE, MAX_SHARE = 16, 64
# They have no pattern, so waves of these frequencies put any two values about equally far apart.
FREQUENCIES = 100 * (np.arange(MAX_SHARE) + 1.5) ** 1.5


class Embedding:
    """A column for each number, and for each value of a `Choice` unless it has very many.

    Args:
        length: The length of an active choice's columns, as a vector.
        max_width: The most columns for one choice, up to 64; None leaves that to the total.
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
        self._is_choice = space.is_choice[self.owners]
        self._has_choices = bool(space.is_choice.any())
        self._levels = np.where(space.is_choice, space.levels, 1.0)
        # Which of its setting's columns each one is.
        self._positions = np.arange(len(self.owners)) - (np.cumsum(widths) - widths)[self.owners]
        self._waves = np.flatnonzero((widths < self._levels)[self.owners])
        self._amplitudes = length * np.sqrt(2 / widths[self.owners[self._waves]])

    @property
    def width(self) -> int:
        return len(self.owners)

    def __call__(self, unit: Floats) -> Floats:
        """Return a point per row. An inactive number lies at 0.5, and an inactive choice at the origin."""
        numbers = np.where(np.isnan(unit), 0.5, unit)
        if not self._has_choices:
            return numbers
        index = np.minimum(np.floor(unit * self._levels), self._levels - 1).take(self.owners, axis=1)
        one_hot = self._length * (index == self._positions)
        points = np.where(self._is_choice, one_hot, numbers.take(self.owners, axis=1))
        if len(waves := self._waves):
            phases = (index[:, waves] + 1) * FREQUENCIES[self._positions[waves]]
            points[:, waves] = self._amplitudes * np.nan_to_num(np.cos(phases))
        return points
