"""What a policy sees of a training run. Nothing here depends on a framework."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

PAPER_DISCOUNT = 0.9
# Measurements lie many steps apart, so the added features forget them sooner.
DISCOUNT = 0.7
LEAST_VARIANCE = 1e-60
PAPER_LEAST_VARIANCE = 1e-30
# Equal values, as in a batch of one or under a last layer of zeros, spread by this share of their mean.
MEAN_SHARE = 0.1
# A step that moves the losses by their spread typically moves some tensor by this share of its length.
TYPICAL_LENGTH = 0.2
USUAL_SURGE = 2.0
MOST_MOMENTUM = 0.999
# Counts of weight matrices: a network's depth matters from the first, and no further past the second.
SHALLOW, DEEP = 4, 100
WARM_UP_STEPS = 30
YOUTH_STEPS = 200

PAPER_FEATURES = ("change", "disagreement", "change_uncertainty", "disagreement_uncertainty", "bias")
FEATURES = (
    *PAPER_FEATURES,
    *("even_rate", "inertia", "surge", "length", "slack", "growth", "depth"),
    *("warm_up", "age", "remaining", "horizon"),
)


def log_variance(values: ArrayLike) -> float:
    """Return ln Var(values), dividing by their number less one. A lone value stands for its own spread."""
    array = np.asarray(values, dtype=float)
    variance = array.var(ddof=1) if array.size > 1 else array.item() ** 2
    return math.log(max(variance, PAPER_LEAST_VARIANCE))


def spread(values: ArrayLike) -> float:
    """Return how far apart the values lie, which is never 0."""
    array = np.asarray(values, dtype=float)
    return math.sqrt(max(array.var() + (MEAN_SHARE * array.mean()) ** 2, LEAST_VARIANCE))


class Discounted:
    """The discounted mean of a series and its uncertainty, both corrected for their zero start."""

    def __init__(self, discount: float) -> None:
        self.discount = discount
        self._weight = self._sum = self._squares = 0.0

    def add(self, value: float) -> None:
        share = 1 - self.discount
        self._weight += share * (1 - self._weight)
        self._sum += share * (value - self._sum)
        self._squares += share * ((value - self.mean) ** 2 - self._squares)

    @property
    def mean(self) -> float:
        return self._sum / self._weight if self._weight else 0.0

    @property
    def uncertainty(self) -> float:
        return self._squares / self._weight if self._weight else 0.0


class Features:
    """The running features of one training run.

    Call `note_gradient` at every step, and then `measure` at some. `momentum` is the share of a
    gradient that the optimiser carries into its next step.
    """

    def __init__(self, momentum: float = 0.0) -> None:
        momentum = min(momentum, MOST_MOMENTUM)
        self._inertia = math.log((1 + momentum) / (1 - momentum)) / 2
        self._series = {
            "gradient_square": Discounted(momentum),
            **{name: Discounted(PAPER_DISCOUNT) for name in ("change", "disagreement")},
            **{name: Discounted(DISCOUNT) for name in ("even_rate", "reach", "gradient")},
        }
        self._first_size: float | None = None
        self._most_excess = -math.inf
        self._measured: dict[str, float] = {}

    @property
    def even_rate(self) -> float | None:
        """The rate at which a step would move the losses by their spread, once it has been measured."""
        return math.exp(self._measured["even_rate"]) if self._measured else None

    def note_gradient(self, norm: float) -> None:
        self._series["gradient_square"].add(norm * norm)

    def measure(
        self,
        losses: ArrayLike,
        slopes: ArrayLike,
        rate: float,
        *,
        reach: float = math.inf,
        size: float = 1.0,
        matrices: int = 1,
    ) -> None:
        """Take in one batch.

        `slopes` holds each example's gradient times the optimiser's direction, and `rate` is the last
        step's. `reach` is the rate that would move some tensor by its own length, `size` is the tensors'
        typical length, and `matrices` counts those that are trained and have two axes or more.
        """
        series, slopes = self._series, np.asarray(slopes, dtype=float)
        latest = {
            "change": log_variance(rate * slopes),
            "disagreement": log_variance(losses),
            "even_rate": math.log(spread(losses) / spread(slopes)),
            "reach": math.log(min(reach, 1 / LEAST_VARIANCE)),
            "gradient": self._log_gradient(),
        }
        for name, value in latest.items():
            series[name].add(float(value))
        self._first_size = self._first_size or size
        # The logarithm of how much longer than typical a step at the even rate is.
        excess = series["even_rate"].mean - series["reach"].mean - math.log(TYPICAL_LENGTH)
        self._most_excess = max(self._most_excess, excess)
        self._measured = {
            **{name: series[name].mean for name in ("change", "disagreement", "even_rate")},
            **{f"{name}_uncertainty": series[name].uncertainty for name in ("change", "disagreement")},
            "length": float(np.logaddexp(0.0, excess)),
            "slack": max(0.0, min(self._most_excess, 0.0) - excess),
            "growth": max(0.0, math.log(size / self._first_size)),
            "depth": math.log(min(max(matrices, SHALLOW), DEEP) / SHALLOW),
        }

    def values(self, step: int = 0, total_steps: int | None = None) -> dict[str, float]:
        """Return the features for the step of this number, counted from 0."""
        values = self._measured | {
            "bias": 1.0,
            "inertia": self._inertia,
            "surge": max(0.0, self._log_gradient() - self._series["gradient"].mean - math.log(USUAL_SURGE)),
            "warm_up": math.log(min(1.0, (step + 1) / WARM_UP_STEPS)),
            "age": math.log1p(step / YOUTH_STEPS),
        }
        if total_steps:
            values["remaining"] = math.log(max(1, total_steps - step) / total_steps)
            values["horizon"] = math.log1p(total_steps / YOUTH_STEPS)
        return values

    def state(self) -> dict[str, Any]:
        """Return all that has been seen, as plain values."""
        series = {name: dict(vars(series)) for name, series in self._series.items()}
        return vars(self) | {"_series": series}

    def restore(self, state: dict[str, Any]) -> None:
        for name, series in self._series.items():
            vars(series).update(state["_series"][name])
        vars(self).update(state, _series=self._series)

    def _log_gradient(self) -> float:
        return math.log(max(self._series["gradient_square"].mean, LEAST_VARIANCE)) / 2
