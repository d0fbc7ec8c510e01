"""The Gaussian process and expected improvement, straight from their definitions."""

import numpy as np
from scipy import integrate, stats


def covariance(a, b, scales, roughness):
    """`a`, `b` and `scales` have an array for each term."""

    def entry(i, k):
        t = np.sqrt(5) * np.linalg.norm((a.matern[i] - b.matern[k]) * scales.matern)
        linear = (a.linear[i] * b.linear[k] * scales.linear**2).sum()
        product = (a.quadratic[i] * b.quadratic[k] * scales.quadratic**2).sum()
        return (1 + t + (1 - roughness) * t * t / 3) * np.exp(-t) + linear + product**2

    return np.array([[entry(i, k) for k in range(len(b.matern))] for i in range(len(a.matern))])


class Predictor:
    def __init__(self, features, targets, *, scales, roughness, noise):
        self.features, self.noise = features, noise
        self.covariance = lambda a, b: covariance(a, b, scales, roughness)
        inverse = np.linalg.inv(self.covariance(features, features) + np.diag(noise))
        self.mean = (inverse @ targets).sum() / inverse.sum()
        self.weights = inverse @ (targets - self.mean)
        self.amplitude = (targets - self.mean) @ self.weights / len(targets)
        self.negative_log_likelihood = (
            len(targets) * np.log(self.amplitude) - np.linalg.slogdet(inverse)[1]
        ) / 2

    def predict(self, queries, noise, pending=None):
        """`pending` points, of the same noise as the queries, give what is predicted of them."""
        seen, noises = self.features, self.noise
        if pending is not None:
            seen = type(seen)(*map(np.vstack, zip(seen, pending, strict=True)))
            noises = np.append(noises, [noise] * len(pending.matern))
        cross = self.covariance(queries, seen)
        explained = cross @ np.linalg.solve(self.covariance(seen, seen) + np.diag(noises), cross.T)
        variances = np.diag(self.covariance(queries, queries) - explained) + noise
        return self.mean + cross[:, : len(self.weights)] @ self.weights, np.sqrt(self.amplitude * variances)


def expected_hypervolume_improvement(lower, upper, log_normal_factors, means, stds):
    """For one point. In each box it dominates the product of its lengths below the upper corner."""

    def length(low, high, factor, mean, std):
        def covered(z):
            ends = np.array([min(max(mean + std * z, low), high), high])
            return np.diff(ends if factor is None else factor * np.exp(ends)).item() * stats.norm.pdf(z)

        if not std:
            return covered(0) / stats.norm.pdf(0)
        last = np.clip((high - mean) / std, -29, 30)
        kinks = np.clip([(low - mean) / std, -5, 0, 5], -30, last)
        return integrate.quad(covered, -30, last, epsabs=0, epsrel=1e-6, points=kinks)[0]

    return sum(
        np.prod([length(*sides) for sides in zip(lows, highs, log_normal_factors, means, stds, strict=True)])
        for lows, highs in zip(lower, upper, strict=True)
    )
