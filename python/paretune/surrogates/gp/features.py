"""Points as the features that the covariance compares, and the hyperparameter that scales each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.gp import Terms, main_effects
from paretune.space import Space
from paretune.surrogates.embedding import UNIT_APART, Embedding

#: Gives a finite value for each row of points.
PointFunction: TypeAlias = Callable[[Floats], Floats]

MAX_CHOICE_WIDTH = 64
# The mean and the standard deviation of x², for x uniform in [−½, ½].
MEAN_SQUARE = 1 / 12
SQUARE_STD = 0.0745
# The weights of the three cosines in `main_effects`. Their sum can level off or turn sharply.
WAVE_WEIGHTS = np.array([1.0, 0.6, 0.4])


class Block(NamedTuple):
    """Neighbouring columns of a term. Each is scaled by `base` times a power of one hyperparameter."""

    hyperparameter: str
    base: Floats
    #: For each column, which element of the hyperparameter applies.
    elements: Indices | int = 0


class Features:
    """Turns points, which are unit codes with NaN for an inactive setting, into features.

    Args:
        extra_inputs: Functions of the points whose values, of about [0, 1], are further inputs. Each has a
            length scale and a slope of its own. Points may have columns beyond the settings', such as a
            step, which only these functions read.
    """

    def __init__(self, space: Space, extra_inputs: Sequence[PointFunction] = ()) -> None:
        self.settings = len(space)
        self._extra_inputs = tuple(extra_inputs)
        self._embedding = Embedding(space, UNIT_APART, MAX_CHOICE_WIDTH)
        self._numbers = np.flatnonzero(~space.is_choice).astype(np.uintp)
        owners = self._embedding.owners
        self._centre = np.where(space.is_choice[owners], 0.0, 0.5)

        # These give each part of the trend a variance of about 1 over the space.
        slopes = np.where(space.is_choice[owners], 1 / UNIT_APART, MEAN_SQUARE**-0.5) / np.sqrt(len(space))
        curvature = 1 / SQUARE_STD / np.sqrt(len(space))
        extras = np.arange(len(self._extra_inputs))
        #: The columns of each term, in order.
        self.blocks = {
            "matern": [
                Block("lengths", np.ones(len(owners)), owners),
                Block("extra_lengths", np.ones(len(extras)), extras),
            ],
            "linear": [
                Block("slopes", slopes),
                Block("extra_slopes", np.full(len(extras), MEAN_SQUARE**-0.5), extras),
                Block("curvatures", np.full(len(self._numbers), curvature)),
                Block("bowl", np.full(1, curvature)),
                Block("waves", WAVE_WEIGHTS.repeat(len(self._numbers)) * np.sqrt(2 / len(space))),
            ],
            "quadratic": [Block("pairs", slopes)],
        }

    @property
    def width(self) -> int:
        """How many coordinates a point has."""
        return self._embedding.width + len(self._extra_inputs)

    def __call__(self, points: Floats) -> Terms:
        """An inactive setting lies at the origin, and adds nothing to the trend."""
        unit = np.ascontiguousarray(points[:, : self.settings])
        inputs = coordinates = self._embedding(unit) - self._centre
        if self._extra_inputs:
            inputs = np.column_stack([coordinates, *(extra(points) - 0.5 for extra in self._extra_inputs)])
        trend = np.concatenate([inputs, main_effects(unit, self._numbers)], axis=1)
        return Terms(inputs, trend, coordinates)
