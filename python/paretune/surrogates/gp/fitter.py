"""Repeated fits of one quantity, each starting where the last one ended."""

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.surrogates.gp.model import Model
from paretune.surrogates.gp.process import GaussianProcess

# Evaluations of the likelihood in a fit from the last hyperparameters, and in one from the prior.
WARM_EVALUATIONS = 5
COLD_EVALUATIONS = 25
# A cold fit of more points learns from so many, and then goes on as a warm one on all.
MAX_COLD_POINTS = 100
# Warm fits can stay in a poor optimum, so a cold one competes whenever the trials have grown by this factor.
COLD_GROWTH = 1.5
# The hyperparameters are left as they are until the trials have grown by this share.
WARM_GROWTH = 0.08


class Fitter:
    """Fits one quantity again and again as its values come in."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._logs = model.hyperparameters.means
        self._warm_at = self._cold_at = 0.0

    def is_stale(self, trials: int) -> bool:
        """Tell whether a cold fit is due."""
        return trials >= COLD_GROWTH * self._cold_at

    def fit(
        self, points: Floats, values: Floats, uncertainty: Floats | None = None, *, trials: int, cold: bool
    ) -> GaussianProcess:
        """Fit values that come from some or all of so many `trials`. See `Model.fit`."""
        is_due = cold or trials > self._warm_at + int(WARM_GROWTH * len(values))
        evaluations = WARM_EVALUATIONS if is_due else 0
        process = self._model.fit(points, values, uncertainty, start=self._logs, evaluations=evaluations)
        if is_due:
            self._warm_at = trials
        if cold:
            self._cold_at = trials
            rival = self._cold_fit(points, values, uncertainty)
            if not process.negative_log_posterior <= rival.negative_log_posterior:
                process = rival
        self._logs = process.logs
        return process

    def _cold_fit(self, points: Floats, values: Floats, uncertainty: Floats | None) -> GaussianProcess:
        few = slice(None, None, -(-len(values) // MAX_COLD_POINTS))
        uncertain = None if uncertainty is None else uncertainty[few]
        process = self._model.fit(points[few], values[few], uncertain, evaluations=COLD_EVALUATIONS)
        if len(values) <= MAX_COLD_POINTS:
            return process
        return self._model.fit(points, values, uncertainty, start=process.logs, evaluations=WARM_EVALUATIONS)

    def state(self) -> Floats:
        return np.append(self._logs, [self._warm_at, self._cold_at])

    def restore(self, state: Floats) -> None:
        """Continue from `state()`. That of a model with other hyperparameters is ignored."""
        if len(state) == len(self.state()):
            self._logs = state[:-2].copy()
            self._warm_at, self._cold_at = state[-2:].tolist()
