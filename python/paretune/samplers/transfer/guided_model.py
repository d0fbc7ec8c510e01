"""A Gaussian process that takes what the earlier studies expect as one more input."""

import copy
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.samplers.transfer.source_models import SourceModels
from paretune.samplers.transfer.trust import comparable, trust_in
from paretune.space import Space
from paretune.surrogates.gp import Features, GaussianProcess, Model, PointFunction

# Only so many sources, the most trusted, are asked about each candidate.
MAX_CONSULTED = 12
# Standardised predictions span about this, which an input of the process must bring to 1.
SPAN = 5.0
# Sources that cancel each other out must not be scaled up into a signal.
MIN_CONSENSUS_STD = 0.1


class GuidedModel(Model):
    """It fits the effect of the sources' consensus, so one that is wrong is turned round or ignored.

    Each set of values has a consensus of its own, so a fit depends on no earlier one.
    """

    def __init__(self, space: Space, models: SourceModels) -> None:
        # These features only lay out the hyperparameters.
        super().__init__(Features(space, [np.ravel]))
        self._space = space
        self._models = models
        self._last: tuple[bytes, Model] | None = None

    def fit(self, points: Floats, values: Floats, *arguments: Any, **options: Any) -> GaussianProcess:
        key = points.tobytes() + values.tobytes()
        if self._last is None or self._last[0] != key:
            # The copy must not keep the earlier copies alive.
            self._last = None
            model = copy.copy(self)
            model.features = Features(self._space, [_consensus(self._models, points, comparable(values))])
            self._last = key, model
        return Model.fit(self._last[1], points, values, *arguments, **options)


def _consensus(models: SourceModels, points: Floats, results: Floats) -> PointFunction:
    """Average the sources' predictions by the trust that they have earned on some results."""
    weights = trust_in(models.predict(points), results).weights
    consulted = np.argsort(-weights, kind="stable")[:MAX_CONSULTED]
    weights = weights[consulted] / weights.max()
    weights /= SPAN * max((models.outline[:, consulted] @ weights).std(), MIN_CONSENSUS_STD)
    return lambda unit: 0.5 + models.predict(unit, consulted) @ weights
