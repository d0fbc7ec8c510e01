"""Which metrics are judged, and drawn, on a log scale."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices

# Positive values that span this factor, and crowd at the low end, suit a log scale.
LOG_SPAN = 30
LOG_CROWDING = 0.15
MAX_JUDGED = 4000


def suits_log(values: Floats) -> bool:
    finite = np.sort(values[np.isfinite(values)])
    if not len(finite) or finite[0] <= 0:
        return False
    # The first call of `np.median` imports numpy.ma, which takes far longer than `best` itself.
    median = finite[(len(finite) - 1) // 2] / 2 + finite[len(finite) // 2] / 2
    return bool(finite[-1] / LOG_SPAN > finite[0] and median < LOG_CROWDING * finite[-1])


def judged_rows(count: int) -> Indices:
    """Return the positions by which to judge so many values: all, or an even sample of many."""
    return np.arange(0, count, count // MAX_JUDGED + 1)


def is_logarithmic(column: Floats, complete: Indices, shown: Floats) -> bool:
    """Judge a metric by the `complete` trials, provided that a log scale can hold the `shown` values."""
    return not (shown <= 0).any() and suits_log(column[complete[judged_rows(len(complete))]])
