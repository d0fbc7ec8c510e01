"""A column of objects with None for its gaps, in a form that Polars can give a type."""

from typing import Any

import numpy as np

from paretune.kernels.arrays import Mask
from paretune.space import Column

TYPED = ({str}, {int}, {bool})


class ColumnWithGaps(np.ndarray[Any, Any]):
    """An ordinary array of objects, which `numpy.ma.getdata` and `getmask` read as values and gaps.

    Polars reads arrays through those two. It takes a plain array for opaque objects, which it can neither
    filter nor write, unless that starts with text. A real masked array would not give None for a gap.
    """

    @property
    def _mask(self) -> Mask:
        return np.asarray(np.equal(self, np.array(None)))

    @property
    def _data(self) -> Column:
        values = np.array(self)
        is_gap = self._mask
        if not is_gap.all():
            values[is_gap] = values[is_gap.argmin()]
            if not isinstance(values[0], str):
                return np.array(values.tolist())
        return values

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """Let comparisons and reductions give plain arrays and scalars."""
        return array[()] if return_scalar else np.asarray(array)


def with_gaps(column: Column) -> Column:
    """Return a column as a `ColumnWithGaps` if it holds None beside text, integers or bools."""
    if column.dtype != object:
        return column
    kinds = set(map(type, column.tolist()))
    return column.view(ColumnWithGaps) if type(None) in kinds and kinds - {type(None)} in TYPED else column
