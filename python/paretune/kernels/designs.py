"""Space-filling points in the unit cube."""

import numpy as np

from paretune.kernels.arrays import Floats


def latin_hypercube(count: int, width: int, rng: "np.random.Generator", *, centred: bool = False) -> Floats:
    """Return points of which each column has one in every `count`-th of its range."""
    strata = rng.permuted(np.tile(np.arange(count), (width, 1)), axis=1).T
    return np.asarray((strata + (0.5 if centred else rng.random((count, width)))) / count)
