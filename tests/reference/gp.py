"""The Gaussian process and its acquisition, straight from their definitions."""

import numpy as np
from scipy import integrate, stats


def covariance(choices, parameters, a, b):
    """`choices` has the number of values of each choice, and 0 for a number."""
    width = len(choices)
    lengths, (slopes, curvatures, bowl, pairs, roughness) = np.split(np.exp(parameters[:-2]), [width])

    def place(code, values):
        if values:
            return (np.arange(values) == np.floor(code * values)) / np.sqrt(2)
        return np.nan_to_num([code - 0.5])

    def entry(p, q):
        places = [(place(p[j], values), place(q[j], values)) for j, values in enumerate(choices)]
        t = np.sqrt(5 * sum(((u - v) ** 2).sum() / lengths[j] ** 2 for j, (u, v) in enumerate(places)))
        linear = sum(u @ v * (2 if choices[j] else 12) for j, (u, v) in enumerate(places)) / width
        squares = np.nan_to_num((np.array([p, q])[:, np.equal(choices, 0)] - 0.5) ** 2 - 1 / 12) / 0.0745
        curved = curvatures * squares[0] @ squares[1] + bowl * squares[0].sum() * squares[1].sum()
        matern = (1 + t + (1 - roughness) * t * t / 3) * np.exp(-t)
        return matern + slopes * linear + pairs * linear**2 + curved / width

    return np.array([[entry(p, q) for q in b] for p in a])


class Process:
    def __init__(self, choices, parameters, points, values):
        self.choices, self.parameters, self.points = choices, parameters, points
        self.noise, share = np.exp(parameters[-2:])
        self.best, runner_up = np.sort(values)[:2]
        self.offset = share * (np.sort(values)[len(values) // 2] - self.best)
        warped = self.warp(values)
        inverse = np.linalg.inv(self._noisy(points))
        self.mean = (inverse @ warped).sum() / inverse.sum()
        self.weights = inverse @ (warped - self.mean)
        self.amplitude = (warped - self.mean) @ self.weights / len(values)
        jacobian = np.log(np.maximum(values, runner_up) - self.best + self.offset).sum()
        self.misfit = (len(values) * np.log(self.amplitude) - np.linalg.slogdet(inverse)[1]) / 2 + jacobian

    def warp(self, values):
        return np.log1p((values - self.best) / self.offset)

    def unwarp(self, warped):
        return self.best + self.offset * np.expm1(warped)

    def forecast(self, queries, believed=None):
        seen = self.points if believed is None else np.vstack([self.points, believed])
        cross = covariance(self.choices, self.parameters, queries, seen)
        explained = (cross * np.linalg.solve(self._noisy(seen), cross.T).T).sum(axis=1)
        means = self.mean + cross[:, : len(self.points)] @ self.weights
        variances = [self._noisy([query]).item() for query in queries]
        return means, np.sqrt(self.amplitude * (variances - explained))

    def _noisy(self, points):
        return covariance(self.choices, self.parameters, points, points) + self.noise * np.eye(len(points))


def penalty(parameters, beliefs, shared_deviation, width):
    """The negative log prior, up to a constant."""
    is_length = np.arange(len(parameters)) < width
    prior = np.diag(beliefs[1] ** 2) + shared_deviation**2 * np.outer(is_length, is_length)
    return (parameters - beliefs[0]) @ np.linalg.solve(prior, parameters - beliefs[0]) / 2


def expected_improvement(unwarp, mean, deviation, edge, warped_edge):
    def gain(z):
        return (edge - unwarp(mean + deviation * z)) * stats.norm.pdf(z)

    return integrate.quad(gain, -30, min((warped_edge - mean) / deviation, 30), epsabs=0, points=[-5])[0]
