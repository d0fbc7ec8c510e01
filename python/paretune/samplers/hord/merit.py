"""The choice among candidates, between a good prediction and distance from what has been tried."""

import numpy as np

from paretune.kernels.arrays import Floats, Mask

#: The weight of the prediction goes round these, one step with each proposal.
WEIGHTS = (0.3, 0.5, 0.8, 0.95)


def best_candidate(predictions: Floats, distances: Floats, weight: float, is_eligible: Mask) -> int:
    """Return the eligible row of lowest w·U(prediction) + (1 − w)·(1 − U(distance))."""
    rows = np.flatnonzero(is_eligible)
    scores = weight * _rescaled(predictions[rows]) + (1 - weight) * (1 - _rescaled(distances[rows]))
    return int(rows[scores.argmin()])


def _rescaled(values: Floats) -> Floats:
    low, high = values.min(), values.max()
    return np.asarray((values - low) / (high - low)) if high > low else np.ones(len(values))
