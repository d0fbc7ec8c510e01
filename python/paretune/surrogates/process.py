"""Gaussian processes over a space, each fit starting where the last one ended."""

import numpy as np

from paretune._core.gp import Model
from paretune._core.gp import Process as Process
from paretune.kernels.arrays import Floats
from paretune.space import Space
from paretune.surrogates.targets import NEGLIGIBLE_SHARE

# Normal priors on logarithms: (mean, deviation, lowest, highest). Variances are shares of the Matérn part's.
LENGTH = (np.log(0.45), 0.85, -5.0, 7.0)  # in units of sqrt(settings)
SHARED_LENGTH_DEVIATION = 1.0
SLOPES = (0.0, 2.0, -12.0, 9.0)
CURVATURES = (-3.0, 2.0, -12.0, 9.0)
BOWL = (0.0, 2.0, -12.0, 9.0)
PAIRS = (-2.0, 3.0, -14.0, 12.0)
ROUGHNESS = (-2.0, 2.0, -14.0, 0.0)
NOISE = (-5.0, 3.0, -18.0, 3.0)
OFFSET = (0.0, 2.5, -5.0, 14.0)  # of the warp, in units of median − best
NO_WARP = (14.0, 1.0, 14.0, 14.0)

# Evaluations of the likelihood in a fit from the last parameters, and in one from the prior.
WARM_EVALUATIONS = 5
COLD_EVALUATIONS = 25
# Warm fits can stay in a poor optimum, so a cold one competes whenever the trials have grown by this factor.
COLD_GROWTH = 1.5
# The parameters are left as they are until the trials have grown by this share.
WARM_GROWTH = 0.02


class Fitter:
    """Fits one quantity again and again as its values come in."""

    def __init__(self, space: Space, *, warps: bool = True) -> None:
        length = (LENGTH[0] + np.log(len(space)) / 2, *LENGTH[1:])
        others = [SLOPES, CURVATURES, BOWL, PAIRS, ROUGHNESS, NOISE, OFFSET if warps else NO_WARP]
        beliefs = np.array([length] * len(space) + others).T.copy()
        choices = np.where(space.is_choice, space.levels, 0).astype(np.int64).tolist()
        self._model = Model(choices, beliefs, SHARED_LENGTH_DEVIATION)
        self._usual: Floats = beliefs[0]
        self._parameters = self._usual
        self._warm_at = self._cold_at = 0.0

    def is_stale(self, trials: int) -> bool:
        """Tell whether a cold fit is due."""
        return trials >= COLD_GROWTH * self._cold_at

    def fit(self, unit: Floats, values: Floats, trials: int, *, cold: bool) -> Process:
        """Fit finite values, which are some or all of so many `trials`."""
        best = values.min()
        values = np.where(values - best > NEGLIGIBLE_SHARE * (values.max() - best), values, best)
        is_due = cold or trials > self._warm_at + int(WARM_GROWTH * len(values))
        process = self._model.fit(unit, values, self._parameters, WARM_EVALUATIONS if is_due else 0)
        if is_due:
            self._warm_at = trials
        if cold:
            self._cold_at = trials
            rival = self._model.fit(unit, values, self._usual, COLD_EVALUATIONS)
            process = process if process.misfit <= rival.misfit else rival
        self._parameters = process.parameters
        return process

    def state(self) -> Floats:
        return np.append(self._parameters, [self._warm_at, self._cold_at])

    def restore(self, state: Floats) -> None:
        self._parameters, (self._warm_at, self._cold_at) = state[:-2].copy(), state[-2:].tolist()
