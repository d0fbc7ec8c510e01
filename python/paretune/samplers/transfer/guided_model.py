"""A Gaussian process that starts from what the earlier studies expect."""

import copy
from typing import Any

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.samplers.transfer.source_models import SourceModels
from paretune.samplers.transfer.trust import comparable, trust_in
from paretune.space import Space
from paretune.surrogates.gp import Features, GaussianProcess, Model

# Only so many sources, the most trusted, are asked about each candidate.
MAX_CONSULTED = 12
# Standardised predictions span about this, which an input of the process must bring to 1.
SPAN = 5.0


class Consensus:
    """The sources' predictions, averaged by the trust that they have earned on some results."""

    def __init__(self, models: SourceModels, points: Floats, results: Floats) -> None:
        self._models = models
        predictions = models.predict(points)
        weights = trust_in(predictions, results).weights
        self._among = np.argsort(-weights, kind="stable")[:MAX_CONSULTED]
        weights = weights[self._among] / weights.max()
        # Sources that cancel each other out must not be blown up into a signal.
        self._weights = weights / max((models.outline[:, self._among] @ weights).std(), 0.1)
        together: Floats = predictions[:, self._among] @ self._weights
        self._slope: float = trust_in(together[:, None], results).slopes.item() * results.std()
        self._last = points.tobytes(), together

    def prior_mean(self, points: Floats) -> Floats:
        return self._slope * self._at(points)

    def as_input(self, points: Floats) -> Floats:
        return 0.5 + self._at(points) / SPAN

    def _at(self, points: Floats) -> Floats:
        if self._last[0] != (key := points.tobytes()):
            self._last = key, self._models.predict(points, self._among) @ self._weights
        return self._last[1]


class GuidedModel(Model):
    """The consensus of the sources is its prior mean, and also an input whose effect it fits.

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
            self._last = None
            consensus, model = Consensus(self._models, points, comparable(values)), copy.copy(self)
            model.features = Features(self._space, [consensus.as_input])
            model.prior_mean = consensus.prior_mean
            self._last = key, model
        return Model.fit(self._last[1], points, values, *arguments, **options)
