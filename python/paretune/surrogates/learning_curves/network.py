"""The small network that turns a run's features into a forecast. `python -m benches forecaster` fits it."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from paretune.kernels.arrays import Floats

WEIGHTS = Path(__file__).with_name("network.json")
MIN_SPREAD = 0.01


@cache
def _layers() -> list[Floats]:
    """Each has the biases as its first row."""
    return [np.array(layer) for layer in json.loads(WEIGHTS.read_text())]


def predict(features: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the median of each run's warped end, and its logistic spreads below and above that."""
    *hidden, last = _layers()
    signal = features
    for layer in hidden:
        signal = np.maximum(signal @ layer[1:] + layer[0], 0)
    change, *spreads = (signal @ last[1:] + last[0]).T
    below, above = np.logaddexp(0, spreads) + MIN_SPREAD
    return features[:, 0] + change, below, above
