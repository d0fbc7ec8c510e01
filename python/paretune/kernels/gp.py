"""The numerical parts of a Gaussian process, on float64 arrays. `surrogates.gp` makes a model of them.

The covariance of two points a and b is an amplitude times Matérn(|a₁ − b₁|) + a₂·b₂ + (a₃·b₃)², over three
sets of features, each column of which is multiplied by a scale. `roughness` mixes the Matérn's smoothness
from 5/2 at 0 to 3/2 at 1. The amplitude and a constant mean take their likeliest values, and noise variances
are shares of the amplitude. Shapes that do not fit raise a `ValueError`.

- `predictor(features, targets, scales=, roughness=, noise=)` conditions on observations, each with a noise of
  its own, in O(n³). It returns None if the covariance is singular.
- `Predictor.likelihood()` is the negative log marginal likelihood, with its derivative by every input.
- `Predictor.predict(features, noise)` returns means and standard deviations, in O(n²) a point.
- `Predictor.condition_on(features, noise)` adds observations that equal their predicted means.
- `HypervolumeImprovement(lower, upper, log_normal_factors).expected(predictions)` is the expected volume that
  a point dominates in disjoint boxes, given (means, standard deviations) for each objective. One whose factor
  is None is normal. One with a factor c has the value c·eʸ, and its corners and predictions are those of y.
- `embed(unit, values, columns, length)` turns unit codes into points. A setting with `values` 0 is a number.
  Any other is a choice, which gets so many `columns`: one-hot if they suffice, and cosines if not.
- `main_effects(unit, columns)` returns, for the codes u in those columns: each (u − ½)² less its mean, their
  sum, and then each cos 2πu, cos 3πu and cos 4πu. NaN, an inactive setting, gives zeros.
- `perturb(centres, ...)` returns a random neighbour of each row; see `samplers.candidates.pools.perturbed`.
"""

from typing import NamedTuple

from paretune._core.gp import (
    HypervolumeImprovement,
    Predictor,
    embed,
    main_effects,
    normal_cdf,
    perturb,
    predictor,
)
from paretune.kernels.arrays import Floats

__all__ = [
    "HypervolumeImprovement",
    "Predictor",
    "Terms",
    "embed",
    "main_effects",
    "normal_cdf",
    "perturb",
    "predictor",
]


class Terms(NamedTuple):
    """An array for each term of the covariance: features with a row per point, or a scale per column."""

    matern: Floats
    linear: Floats
    quadratic: Floats
