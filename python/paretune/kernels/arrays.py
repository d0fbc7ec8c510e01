"""Users' array-likes as the C-ordered float64 arrays that the extension reads."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Maximize: TypeAlias = bool | Sequence[bool] | Mask


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Convert real numbers of any dtype and memory order, with no copy where none is needed."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    return array if array.flags.aligned else array.copy()
