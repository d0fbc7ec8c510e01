"""How far predictions from elsewhere hold here, judged from this study's own results."""

from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.surrogates.targets import Warp

# How a source's predictions may correlate with the results over the whole space, and how likely that is.
CORRELATIONS = np.array([-0.9, -0.6, 0.0, 0.4, 0.7, 0.85, 0.95])
CHANCES = np.array([0.03, 0.03, 0.14, 0.15, 0.3, 0.25, 0.1])
# Later trials crowd together, so that however many there are, they count as fewer than this.
MAX_EVIDENCE = 30


class Trust(NamedTuple):
    """Each has an entry for each column of predictions."""

    #: The expected correlation with the results, over the whole space.
    correlations: Floats
    #: What it counts for in an average: the expected signal to noise, where it points the right way.
    weights: Floats


def comparable(values: Floats) -> Floats:
    """Warp losses so that the best is 0, the median 1, and a few bad ones do not decide a correlation."""
    return np.asarray(Warp.of(values, 1.0).forward(values) / np.log(2)) if len(values) else values


def trust_in(predictions: Floats, results: Floats) -> Trust:
    """Judge (n, k) predictions, each column with a standard deviation of 1 over the space, by n results.

    Trials that a source rates alike cannot tell whether it is right, so they change little.
    """
    count, rho = len(results), CORRELATIONS[:, None]
    spreads = predictions.std(axis=0, ddof=1) if count > 1 else np.ones(predictions.shape[1])
    total = np.sqrt(np.square(rho * spreads) + 1 - rho**2)
    logs = np.log(CHANCES)[:, None] + np.zeros(len(spreads))
    if count > 1 and np.ptp(results) > 0:
        centred = (results - results.mean()) / results.std(ddof=1)
        found = centred @ predictions / (count - 1) / np.maximum(spreads, 1e-9)
        expected, evidence = rho * spreads / total, count / (1 + count / MAX_EVIDENCE)
        # The leading terms of the density of a sample's correlation (Hotelling, 1953).
        logs += (evidence - 1) / 2 * np.log1p(-(expected**2))
        logs -= max(evidence - 1.5, (evidence - 1) / 2) * np.log1p(-expected * found.clip(-1, 1))
    chances = np.exp(logs - logs.max(axis=0))
    chances /= chances.sum(axis=0)
    signal = np.maximum(rho, 0) ** 2 / (1 - rho**2)
    return Trust((chances * rho).sum(axis=0), (chances * signal).sum(axis=0))
