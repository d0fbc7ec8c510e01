"""Episodic relative entropy policy search (REPS): Peters, Mülling and Altun, AAAI 2010."""

import math

import numpy as np
from numpy.typing import ArrayLike

from paretune.arguments import positive_number, real_number, whole_number
from paretune.kernels.arrays import Floats

# The search for ln τ spans this much on either side of the rewards' own scale.
LOG_TEMPERATURE_SPAN = 700.0


def reps_weights(rewards: ArrayLike, epsilon: float) -> tuple[Floats, float]:
    """Return the samples' weights, whose KL divergence from equal ones is at most ε, and the temperature τ.

    A reward of NaN or −inf gets no weight. Where the best can take all the weight, τ is 0.

    Args:
        rewards: Each sample's reward. Higher is better.
        epsilon: The limit ε, in nats.
    """
    from scipy.optimize import brentq
    from scipy.special import softmax, xlogy

    epsilon, values = positive_number(epsilon, "epsilon"), np.asarray(rewards, dtype=float)
    if values.ndim != 1 or not (usable := values > -np.inf).any():
        raise ValueError("rewards must be a list of numbers, of which at least one is not NaN or -inf")
    best = values == values[usable].max()
    weights = best / best.sum()
    if epsilon >= math.log(usable.sum() / best.sum()) or np.isposinf(values).any():
        return weights, 0.0
    halved_gaps = values[usable] / 2 - values[usable].max() / 2  # Halved, so that they cannot overflow.
    scale = -halved_gaps.min()

    def shares_at(log_temperature: float) -> Floats:
        return softmax(halved_gaps / scale * math.exp(-log_temperature))

    def excess(log_temperature: float) -> float:
        """The slope of the dual G, negated: the divergence at this temperature, less ε."""
        shares = shares_at(log_temperature)
        return float(xlogy(shares, shares * len(shares)).sum()) - epsilon

    log_temperature = -LOG_TEMPERATURE_SPAN
    if excess(log_temperature) > 0:
        log_temperature = brentq(excess, log_temperature, LOG_TEMPERATURE_SPAN)
    weights[usable] = shares_at(log_temperature)
    return weights, 2 * float(scale) * math.exp(log_temperature)


class REPS:
    """Maximises a noisy reward with a Gaussian that moves by at most `epsilon` nats at each `tell`.

    Args:
        mean: The Gaussian's starting mean.
        sigma: The starting deviation: one number, or one per coordinate, where 0 holds it fixed.
        epsilon: The limit on the KL divergence of each update.
        population: The number of samples that `ask` returns.
        smoothing: The share of the old covariance that each refit keeps. Without it, few samples in
            many dimensions shrink the Gaussian before it has arrived.
        seed: Makes the samples repeatable.
    """

    def __init__(
        self,
        mean: ArrayLike,
        sigma: ArrayLike = 1.0,
        *,
        epsilon: float = 1.0,
        population: int = 40,
        smoothing: float = 0.5,
        seed: int | None = None,
    ) -> None:
        self.mean: Floats = np.array(mean, dtype=float)
        if self.mean.ndim != 1 or not self.mean.size or not np.isfinite(self.mean).all():
            raise ValueError(f"mean must be a list of finite numbers, not {mean!r}")
        deviations = np.asarray(sigma, dtype=float)
        if deviations.shape not in ((), self.mean.shape) or not np.all(
            (deviations >= 0) & (deviations < 1e150)
        ):
            raise ValueError(
                f"sigma must be one number from 0 up, or {len(self.mean)} of them, not {sigma!r}"
            )
        self.covariance: Floats = np.eye(len(self.mean)) * deviations**2
        self.epsilon = positive_number(epsilon, "epsilon")
        self.population = whole_number(population, "population", 2)
        self.smoothing = real_number(smoothing, "smoothing", 0, 1)
        self._rng = np.random.default_rng(seed)

    def ask(self) -> Floats:
        """Return `population` samples, as rows. They come in mirrored pairs, which steadies the mean."""
        variances, axes = np.linalg.eigh(self.covariance)
        root = axes * np.sqrt(variances.clip(0)) @ axes.T  # The symmetric root: the axes' signs cancel.
        steps = self._rng.standard_normal((math.ceil(self.population / 2), len(root))) @ root
        steps[:, self.covariance.diagonal() == 0] = 0
        return self.mean + np.concatenate([steps, -steps])[: self.population]

    def tell(self, samples: ArrayLike, rewards: ArrayLike) -> None:
        """Refit the Gaussian to the samples, by weighted maximum likelihood."""
        rows, (weights, _) = np.asarray(samples, dtype=float), reps_weights(rewards, self.epsilon)
        if rows.shape != (len(weights), len(self.mean)) or not np.isfinite(rows).all():
            raise ValueError(
                f"samples must be finite, with a row of {len(self.mean)} for each of the {len(weights)} "
                f"rewards; their shape is {rows.shape}"
            )
        self.mean = self.mean + weights @ (rows - self.mean)
        offsets = rows - self.mean
        fitted = offsets.T * weights @ offsets
        self.covariance = self.smoothing * self.covariance + (1 - self.smoothing) * fitted
