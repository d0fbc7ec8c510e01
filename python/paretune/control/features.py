"""What a policy sees of a training run. Nothing here depends on a framework."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

PAPER_DISCOUNT = 0.9
# Measurements lie many steps apart, so the added features forget them sooner.
DISCOUNT = 0.7
TINY = 1e-30
# Equal slopes spread by this share of their mean.
MEAN_SHARE = 0.1
# A step that moves the losses by their spread typically moves some tensor by this share of its length.
TYPICAL_LENGTH = 0.2
# Where it would move one by more than this share, the weights' length limits the rate.
MOST_LENGTH = 0.5
# Batch norm can make the losses far more sensitive than the training is. That shows as slack past this.
USUAL_SLACK = 1.0
# Slopes of zero would otherwise lift the mean even rate for many measurements.
MOST_REACHES = 100.0
# A greater rise of the even rate means that the run had hardly begun when the ramp ended.
MOST_RISE = 10.0
# Where a batch's losses are equal, their spread is taken over so many measurements.
POOLED_MEASUREMENTS = 8
MOST_MOMENTUM = 0.999
# Counts of weight matrices: a network's depth matters from the first, and no further past the second.
SHALLOW, DEEP = 4, 100
# Shares of matrices that look trained: up to the first a network is new, from the second it is pretrained.
NEW_SHARE, PRETRAINED_SHARE = 0.15, 0.4
WARM_UP_STEPS = 30
RAMP_SHARE = 0.2
AGE_STEPS = 200

PAPER_FEATURES = ("change", "disagreement", "change_uncertainty", "disagreement_uncertainty", "bias")
FEATURES = (
    *PAPER_FEATURES,
    *("even_rate", "inertia", "length", "slack", "normalized", "rise", "growth", "depth", "pretrained"),
    *("warm_up", "ramp", "age", "remaining", "horizon"),
)


def log_variance(values: ArrayLike) -> float:
    """Return ln Var(values), dividing by their number less one. A lone value stands for its own spread."""
    array = np.asarray(values, dtype=float)
    variance = array.var(ddof=1) if array.size > 1 else array.item() ** 2
    return math.log(max(variance, TINY))


def root_mean_square(values: ArrayLike) -> float:
    return math.sqrt(np.square(values).mean())


def ramp_steps(total_steps: int | None) -> float:
    """Return the length of the long warm-up."""
    return RAMP_SHARE * total_steps if total_steps else AGE_STEPS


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
    """The running features of one training run. Call `measure` at some steps, and `values` at all.

    Args:
        momentum: The share of a gradient that the optimiser carries into its next step.
    """

    def __init__(self, momentum: float = 0.0) -> None:
        momentum = min(momentum, MOST_MOMENTUM)
        self._inertia = math.log((1 + momentum) / (1 - momentum)) / 2
        self._series = {name: Discounted(PAPER_DISCOUNT) for name in ("change", "disagreement")}
        self._first_size: float | None = None
        self._measured: dict[str, float] = {}
        self.restart()

    def restart(self) -> None:
        """Forget how the losses react to a step, because other weights are trained from now on."""
        self._series |= {name: Discounted(DISCOUNT) for name in ("even_rate", "reach")}
        self._ramp_level: float | None = None
        self._pooled: list[list[float]] = []

    @property
    def even_rate(self) -> float | None:
        """The rate at which a step would move the losses by their spread, once it has been measured."""
        return math.exp(self._measured["even_rate"]) if self._measured else None

    def measure(
        self,
        losses: ArrayLike,
        slopes: ArrayLike,
        rate: float,
        *,
        reach: float = math.inf,
        size: float = 1.0,
        matrices: int = 1,
        pretrained: int = 0,
        normalized: int = 0,
        is_ramping: bool = True,
    ) -> None:
        """Take in one batch.

        Args:
            losses: Each example's loss.
            slopes: Each example's gradient times the optimiser's direction.
            rate: The last step's rate.
            reach: The rate that would move some tensor by its own length.
            size: The tensors' typical length.
            matrices: How many of the trained tensors have two axes or more.
            pretrained: How many of those had been trained before this run.
            normalized: How many of those have their outputs normalised, as by batch norm.
            is_ramping: Whether the step is among the first `ramp_steps`.
        """
        series = self._series
        slopes = np.asarray(slopes, dtype=float)
        reach = min(reach, 1 / TINY)
        latest = {
            "change": log_variance(rate * slopes),
            "disagreement": log_variance(losses),
            "even_rate": math.log(
                min(self._even_rate(losses, slopes) or TYPICAL_LENGTH * reach, MOST_REACHES * reach)
            ),
            "reach": math.log(reach),
        }
        for name, value in latest.items():
            series[name].add(float(value))
        self._first_size = self._first_size or size
        # The logarithm of how much longer than typical a step at the even rate is.
        excess = series["even_rate"].mean - series["reach"].mean - math.log(TYPICAL_LENGTH)
        slack = float(np.logaddexp(0.0, -excess))
        length = float(np.logaddexp(0.0, excess + math.log(TYPICAL_LENGTH / MOST_LENGTH)))
        level = series["even_rate"].mean - length
        if is_ramping or self._ramp_level is None:
            self._ramp_level = level
        self._measured = {
            **{name: series[name].mean for name in ("change", "disagreement", "even_rate")},
            **{f"{name}_uncertainty": series[name].uncertainty for name in ("change", "disagreement")},
            "length": length,
            "rise": min(max(0.0, level - self._ramp_level), math.log(MOST_RISE)),
            "slack": slack,
            "normalized": max(0.0, slack - USUAL_SLACK) * normalized / max(matrices, 1),
            "growth": max(0.0, math.log(size / self._first_size)),
            "depth": math.log(min(max(matrices, SHALLOW), DEEP) / SHALLOW),
            "pretrained": float(
                np.interp(pretrained / max(matrices, 1), [NEW_SHARE, PRETRAINED_SHARE], [0, 1])
            ),
        }

    def values(self, step: int = 0, total_steps: int | None = None) -> dict[str, float]:
        """Return the features for the step of this number, counted from 0."""
        values = self._measured | {
            "bias": 1.0,
            "inertia": self._inertia,
            "warm_up": math.log(min(1.0, (step + 1) / WARM_UP_STEPS)),
            "ramp": math.log(min(1.0, (step + 1) / ramp_steps(total_steps))),
            "age": math.log1p(step / AGE_STEPS),
        }
        if total_steps:
            values["remaining"] = math.log(max(1, total_steps - step) / total_steps)
            values["horizon"] = math.log1p(total_steps / AGE_STEPS)
        return values

    def state(self) -> dict[str, Any]:
        """Return all that has been seen, as plain values."""
        series = {name: dict(vars(series)) for name, series in self._series.items()}
        return vars(self) | {"_series": series}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from what `state` returned."""
        for name, series in self._series.items():
            vars(series).update(state["_series"][name])
        vars(self).update(state, _series=self._series)

    def _even_rate(self, losses: ArrayLike, slopes: ArrayLike) -> float:
        """Return the losses' spread over the slopes', or 0 if they have none."""
        losses, slopes = np.asarray(losses, dtype=float), np.asarray(slopes, dtype=float)
        if np.ptp(losses):
            return float(losses.std()) / max(math.hypot(slopes.std(), MEAN_SHARE * slopes.mean()), TINY)
        # A batch of one, or a last layer of zeros.
        latest = [float(losses.flat[0]), root_mean_square(slopes)]
        self._pooled = [*self._pooled, latest][-POOLED_MEASUREMENTS:]
        losses, slopes = np.transpose(self._pooled)
        return float(losses.std()) / max(root_mean_square(slopes), TINY) if np.ptp(losses) else 0.0
