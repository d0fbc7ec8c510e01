"""Learning curves of any length and spacing, read at the same shares of a whole run."""

from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats, Indices, Mask

#: Three points for each doubling, from 1/64 of a run to its end.
SHARES = 2.0 ** (np.arange(-18, 1) / 3)
END = len(SHARES) - 1
# Steps such as 0.1 + 0.2 must still reach the point that they stand for.
TOLERANCE = 1 + 1e-9


class GridCurves(NamedTuple):
    """One metric of n runs, to be minimised. Past the point that a run has reached, its value repeats."""

    #: (n, points); infinite where a run has diverged.
    values: Floats
    #: (n, points): the share of a whole run at which each value was really reported.
    progress: Floats
    #: (n,): the last point that each run has reached. It is `END` for a complete run, and only for that.
    reached: Indices
    #: (n, d) codes of the settings.
    unit: Floats
    #: Whether runs end by themselves, at different steps.
    lengths_vary: bool

    @property
    def is_complete(self) -> Mask:
        return np.asarray(self.reached == END)


def point_reached(progress: float) -> int:
    """Return the last point that an unfinished run has passed; -1 if there is none."""
    return min(int(np.searchsorted(SHARES, progress * TOLERANCE, side="right")), END) - 1


def reports_on_grid(progress: Floats, is_complete: bool) -> tuple[Indices, int]:
    """Return which report stands for each point, namely the first at or after it, and the point reached."""
    reports = np.searchsorted(progress * TOLERANCE, SHARES).clip(max=len(progress) - 1)
    reached = END if is_complete else max(point_reached(progress[-1]), 0)
    # The last point of a run that has outlasted the usual length moves on with it.
    is_at_end = is_complete or progress[-1] >= 1
    reports[reached:] = len(progress) - 1 if is_at_end else reports[reached]
    return reports, reached
