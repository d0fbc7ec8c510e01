"""The fit of a Gaussian process: the hyperparameters that explain some values best."""

import math
from collections.abc import Mapping

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.kernels.gp import Predictor, Terms, predictor
from paretune.kernels.lbfgs import Lbfgs
from paretune.surrogates.gp.features import Features
from paretune.surrogates.gp.hyperparameters import Hyperparameters, Prior
from paretune.surrogates.gp.process import GaussianProcess
from paretune.surrogates.targets import Warp

# Differences in the log posterior below this do not matter.
TOLERANCE = 0.02
# Added to the noise's logarithm for as long as the covariance is singular.
NOISE_STEP = 2.0
MAX_LOG_NOISE = 30.0


class Model:
    """A prior over functions of points.

    Args:
        priors: Those that differ from `hyperparameters.PRIORS`.
    """

    def __init__(self, features: Features, *, priors: Mapping[str, Prior] | None = None) -> None:
        self.features = features
        self.hyperparameters = Hyperparameters(features, priors or {})

    def fit(
        self,
        points: Floats,
        values: Floats,
        uncertainty: Floats | None = None,
        *,
        start: Floats | None = None,
        evaluations: int,
    ) -> GaussianProcess:
        """Fit finite values, with at most so many `evaluations` of the likelihood.

        Args:
            uncertainty: For each value, 0 if it was measured, and up to about 1 if it is an estimate. Its
                noise grows in proportion, by a factor that is fitted.
            start: The `logs` of an earlier fit; by default the priors' means.
        """
        layout = self.hyperparameters
        data = TrainingData(self, points, values, uncertainty)
        logs = (layout.means if start is None else start).copy()
        value = math.nan
        if evaluations:
            lbfgs = Lbfgs(layout.lower, layout.upper, len(values) ** -0.5, 1.0, TOLERANCE, evaluations)
            logs, value = lbfgs.minimize(data.negative_log_posterior, logs)
        while (process := data.process(logs, value)) is None:
            logs[layout.at["noise"]] += NOISE_STEP
            if logs[layout.at["noise"]] > MAX_LOG_NOISE:
                raise ValueError("no noise makes the covariance regular; the inputs must be finite")
        return process


class TrainingData:
    """Some values under a model, as a function of the hyperparameters."""

    def __init__(self, model: Model, points: Floats, values: Floats, uncertainty: Floats | None) -> None:
        if not 0 < len(values) == len(points) or not np.isfinite(values).all():
            raise ValueError("a fit needs points, and a finite value for each")
        self._model = model
        self._layout = model.hyperparameters
        self._features = model.features(points)
        self._uncertainty = np.zeros(len(values)) if uncertainty is None else uncertainty
        self._unit_warp = Warp.of(values, 1.0)
        self._gaps = (values - self._unit_warp.best) / self._unit_warp.offset
        # In the warp's Jacobian the best value counts as the runner-up, or a vanishing offset would win.
        runner_up = self._gaps.min(where=self._gaps > 0, initial=np.inf)
        self._is_constant = runner_up == np.inf
        self._jacobian_gaps = np.maximum(self._gaps, runner_up)
        self._latest: tuple[bytes, Predictor | None] = b"", None

    def process(self, logs: Floats, negative_log_posterior: float) -> GaussianProcess | None:
        """Return None if the covariance is singular."""
        if (conditioned := self._predictor(logs)) is None:
            return None
        share, noise = self._value(logs, "offset"), self._value(logs, "noise")
        warp = self._unit_warp._replace(offset=share * self._unit_warp.offset)
        return GaussianProcess(warp, logs, negative_log_posterior, noise, conditioned, self._model.features)

    def negative_log_posterior(self, logs: Floats) -> tuple[float, Floats]:
        """Return the value, which is infinite where the covariance is singular, and its gradient."""
        layout, at = self._layout, self._layout.at
        penalty, gradient = layout.negative_log_prior(logs)
        if self._is_constant:
            return penalty, gradient
        if (conditioned := self._predictor(logs)) is None:
            return math.inf, gradient
        likelihood = conditioned.likelihood()
        gradient += layout.gradient(
            Terms(
                likelihood.by_log_matern_scales,
                likelihood.by_log_linear_scales,
                likelihood.by_log_quadratic_scales,
            )
        )
        by_noise, by_targets = likelihood.by_noise, likelihood.by_targets
        gradient[at["roughness"]] += self._value(logs, "roughness") * likelihood.by_roughness
        gradient[at["noise"]] += by_noise.dot(self._noise(logs))
        extra_noise = self._value(logs, "noise") * self._value(logs, "extra_noise")
        gradient[at["extra_noise"]] += extra_noise * by_noise.dot(self._uncertainty)

        share = self._value(logs, "offset")
        heights = self._jacobian_gaps + share
        gradient[at["offset"]] += (share / heights).sum() - by_targets.dot(self._gaps / (self._gaps + share))
        return likelihood.value + np.log(heights).sum() + penalty, gradient

    def _predictor(self, logs: Floats) -> Predictor | None:
        # A fit mostly ends on the point that it evaluated last.
        if self._latest[0] != logs.tobytes():
            conditioned = predictor(
                self._features,
                Warp(0.0, self._value(logs, "offset")).forward(self._gaps),
                scales=self._layout.scales(logs),
                roughness=self._value(logs, "roughness"),
                noise=self._noise(logs),
            )
            self._latest = logs.tobytes(), conditioned
        return self._latest[1]

    def _noise(self, logs: Floats) -> Floats:
        return self._value(logs, "noise") * (1 + self._value(logs, "extra_noise") * self._uncertainty)

    def _value(self, logs: Floats, name: str) -> float:
        return math.exp(logs.item(self._layout.at[name]))
