"""The order of a generation by fitness, which every population method shares.

Objectives are (n, m) and minimised. Rows with no violation (0 or less) come first, by front. The others
follow by violation alone, so infinity marks a failure, and their objectives may be NaN.

Within a front, the row that adds least is dropped again and again, and those that last longest come first.
With two objectives a row adds its hypervolume contribution, and with more its shifted distance to its
nearest neighbour (Li, Yang and Liu, 2014): see `leads_over`.
"""

import numpy as np

from paretune._core import fitness as native
from paretune.kernels.arrays import Floats, Indices, as_floats


def fitness_places(objectives: Floats, violations: Floats | None = None) -> Indices:
    """Return for each row the number of fitter rows. Tied rows share a place."""
    violations = None if violations is None else as_floats(violations, "violations")
    return native.places(as_floats(objectives, "objectives"), violations)


def fitness_order(
    objectives: Floats, violations: Floats | None = None, *, crowding: bool = False, count: int | None = None
) -> Indices:
    """Return the rows from the fittest on, or `count` of them.

    Ties stand in row order, and repeats last in their front. With `crowding`, a front is ordered by
    NSGA-II's crowding distance instead.
    """
    violations = None if violations is None else as_floats(violations, "violations")
    return native.order(
        as_floats(objectives, "objectives"), violations, crowding, len(objectives) if count is None else count
    )


def leads_over(rivals: Floats, points: Floats) -> Floats:
    """Return each point's distance to its nearest rival, counting only the objectives in which it is ahead.

    Each objective is scaled to its range. Only the first 1,024 rivals count, and without any the lead is 0.
    """
    return native.leads(np.concatenate([rivals, points]), len(rivals))
