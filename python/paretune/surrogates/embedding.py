"""Unit codes as points between which distances make sense, in a bounded number of columns."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.space import Space

#: As the length of a choice's columns, this puts two of its values 1 apart, as the ends of a range are.
UNIT_APART = 0.5**0.5
# Past so many columns for the values of choices, each choice gets its share of them, within these limits.
MAX_CHOICE_COLUMNS = 1024
MIN_SHARE, MAX_SHARE = 16, 64
# They have no pattern, so waves of these frequencies put any two values about equally far apart.
FREQUENCIES = 100 * (np.arange(MAX_SHARE) + 1.5) ** 1.5


def embedded(space: Space, unit: Floats, length: float) -> Floats:
    """Return `space.one_hot(unit, length)`, but with fewer columns where choices have very many values."""
    if _is_narrow(space):
        return space.one_hot(unit, length)
    blocks = [np.nan_to_num(unit[:, ~space.is_choice], nan=0.5)]
    for setting, width in zip(np.flatnonzero(space.is_choice), _shares(space), strict=True):
        levels = space.levels[setting]
        index = np.minimum(np.floor(unit[:, setting, None] * levels), levels - 1)
        if width == levels:
            blocks.append(length * (index == np.arange(width)))
        else:
            waves = np.nan_to_num(np.cos((index + 1) * FREQUENCIES[:width]))
            blocks.append(length * np.sqrt(2 / width) * waves)
    return np.hstack(blocks)


def embedded_width(space: Space) -> int:
    """Return the number of columns of `embedded`."""
    return len(space.owners) if _is_narrow(space) else int((~space.is_choice).sum() + _shares(space).sum())


def _is_narrow(space: Space) -> bool:
    return len(space.owners) - len(space) <= MAX_CHOICE_COLUMNS


def _shares(space: Space) -> Indices:
    levels = space.levels[space.is_choice]
    share = min(max(MAX_CHOICE_COLUMNS // len(levels), MIN_SHARE), MAX_SHARE)
    return np.asarray(levels.clip(max=share), dtype=np.int64)
