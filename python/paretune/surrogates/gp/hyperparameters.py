"""The hyperparameters by name: their priors, and their place in the one vector that is optimised."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.kernels.gp import Terms
from paretune.surrogates.gp.features import Features


class Prior(NamedTuple):
    """A normal distribution of a hyperparameter's logarithm, cut off at both ends."""

    mean: float
    std: float
    lower: float
    upper: float


# Variances are shares of the Matérn term's.
PRIORS = {
    # One for each setting, in units of sqrt(settings).
    "lengths": Prior(np.log(0.45), 0.85, -5.0, 7.0),
    # The variances of the trend: a slope for each number and an effect for each value of a choice; a
    # curvature for each number; one curvature for all, which a few trials settle; products of two settings.
    "slopes": Prior(0.5, 2.0, -12.0, 9.0),
    "curvatures": Prior(-3.0, 2.0, -12.0, 9.0),
    "bowl": Prior(-1.5, 2.0, -12.0, 9.0),
    "pairs": Prior(-2.0, 3.0, -14.0, 12.0),
    # The finer shape of each number's own effect.
    "waves": Prior(-2.0, 1.5, -14.0, 9.0),
    # One of each for each extra input.
    "extra_lengths": Prior(0.0, 1.0, -5.0, 7.0),
    "extra_slopes": Prior(0.0, 2.0, -12.0, 9.0),
    "roughness": Prior(-2.0, 2.0, -14.0, 0.0),
    "noise": Prior(-5.0, 3.0, -18.0, 3.0),
    # The further noise of a value whose uncertainty is 1, as a multiple of the noise.
    "extra_noise": Prior(0.5, 1.0, -4.0, 8.0),
    # Of the warp, in units of median − best.
    "offset": Prior(0.0, 2.5, -5.0, 14.0),
}
#: As the prior of "offset", it leaves the values as they are.
NO_WARP = Prior(14.0, 1.0, 14.0, 14.0)
# The standard deviation of a shift that all length scales share, which ties them together.
SHARED_LENGTH_STD = 1.0
# A scale is the reciprocal of a length, or the root of the variance that its term gets.
POWERS = {"matern": -1.0, "linear": 0.5, "quadratic": 0.25}


class Hyperparameters:
    """The layout of a vector of logarithms. `priors` replace those of `PRIORS` that have the same name."""

    def __init__(self, features: Features, priors: Mapping[str, Prior]) -> None:
        sizes = dict.fromkeys(PRIORS, 1)
        for blocks in features.blocks.values():
            sizes |= {block.hyperparameter: int(np.max(block.elements, initial=-1)) + 1 for block in blocks}
        ends = np.cumsum(list(sizes.values())).tolist()
        #: Where the first element of each hyperparameter stands.
        self.at = dict(zip(sizes, [0, *ends], strict=False))

        table = np.repeat([priors.get(name, PRIORS[name]) for name in sizes], list(sizes.values()), axis=0)
        self.means, stds, self.lower, self.upper = table.T.copy()
        lengths = slice(self.at["lengths"], self.at["lengths"] + sizes["lengths"])
        self.means[lengths] += np.log(features.settings) / 2
        # With the shared shift, the precision matrix is diag(precisions) − shared sharedᵀ.
        self._precisions = stds**-2
        self._shared = np.zeros(len(stds))
        self._shared[lengths] = self._precisions[lengths]
        self._shared /= np.sqrt(self._shared.sum() + SHARED_LENGTH_STD**-2)

        blocks = [block for term in Terms._fields for block in features.blocks[term]]
        widths = [sum(len(block.base) for block in features.blocks[term]) for term in Terms._fields]
        self._terms = [slice(end - width, end) for end, width in zip(np.cumsum(widths), widths, strict=True)]
        self._base = np.concatenate([block.base for block in blocks])
        self._powers = np.repeat([POWERS[term] for term in Terms._fields], widths)
        self._owners = np.concatenate(
            [self.at[name] + np.broadcast_to(elements, len(base)) for name, base, elements in blocks]
        )

    def scales(self, logs: Floats) -> Terms:
        """Return the scale of every column of the features."""
        scales = self._base * np.exp(self._powers * logs[self._owners])
        return Terms(*[scales[term] for term in self._terms])

    def gradient(self, by_log_scales: Terms) -> Floats:
        """Turn derivatives by the logarithms of `scales` into those by the vector."""
        weights = self._powers * np.concatenate(by_log_scales)
        return np.asarray(np.bincount(self._owners, weights, len(self.means)), dtype=np.float64)

    def negative_log_prior(self, logs: Floats) -> tuple[float, Floats]:
        """Return the value, up to a constant, and its gradient."""
        gaps = logs - self.means
        gradient = self._precisions * gaps - self._shared * self._shared.dot(gaps)
        return gaps.dot(gradient) / 2, gradient
