"""A fitted Gaussian process."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.kernels.gp import Predictor, normal_cdf
from paretune.surrogates.gp.features import Features
from paretune.surrogates.targets import Warp


@dataclass(frozen=True)
class GaussianProcess:
    """Values are normal on the scale of `warp`."""

    warp: Warp
    #: The logarithms of the hyperparameters, from which another fit can start.
    logs: Floats
    #: Of `logs`, to compare fits of the same values; NaN if they were taken as given.
    negative_log_posterior: float
    #: The variance of a new observation about its mean, as a share of the amplitude.
    noise: float
    _predictor: Predictor
    _features: Features

    def predict(self, points: Floats, *, with_noise: bool = True) -> tuple[Floats, Floats]:
        """Return the means and the standard deviations of the warped values."""
        return self._predictor.predict(self._features(points), self.noise if with_noise else 0.0)

    def median(self, points: Floats) -> Floats:
        """Return the median predictions in the values' own units."""
        return self.warp.backward(self.predict(points)[0])

    def probability_below(self, bound: float, points: Floats) -> Floats:
        """Return the chance that the value at each point is at most `bound`."""
        means, stds = self.predict(points)
        return normal_cdf((self.warp.forward(np.array(bound)) - means) / stds)

    def condition_on(self, points: Floats) -> Self:
        """Return the process as it would be if `points` gave just what it predicts."""
        noise = np.full(len(points), self.noise)
        return replace(self, _predictor=self._predictor.condition_on(self._features(points), noise))
