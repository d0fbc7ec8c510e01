"""The active CMA-ES update by its definition, on lists and without bounds."""

import math


def cholesky(matrix):
    factor = [[0.0] * len(matrix) for _ in matrix]
    for i, row in enumerate(matrix):
        for j in range(i + 1):
            rest = row[j] - sum(factor[i][k] * factor[j][k] for k in range(j))
            factor[i][j] = math.sqrt(rest) if i == j else rest / factor[j][j]
    return factor


def whiten(factor, step):
    solved = []
    for row, value in zip(factor, step, strict=True):
        solved.append((value - sum(a * b for a, b in zip(row, solved, strict=False))) / row[len(solved)])
    return solved


def squared(vector):
    return sum(value * value for value in vector)


def effective_count(weights):
    return sum(weights) ** 2 / squared(weights)


class CMA:
    """With a full covariance matrix."""

    def __init__(self, mean, sigma):
        n = len(mean)
        self.mean, self.sigma = list(mean), sigma
        self.path_c, self.path_sigma = [0.0] * n, [0.0] * n
        self.generation = 0
        self.start_shape(n)

    def start_shape(self, n):
        self.shape = [[float(i == j) for j in range(n)] for i in range(n)]
        self.factor = cholesky(self.shape)
        self.lag = 0.0

    @property
    def covariance(self):
        return [[self.sigma**2 * entry for entry in row] for row in self.shape]

    def tell(self, points, places, drawn):
        """`drawn` says for each point whether it came from the present distribution."""
        self.generation += 1
        if not any(places):
            self.sigma *= 1.5
            return
        n, count = len(self.mean), len(points)
        raw = [math.log((count + 1) / 2) - math.log(i + 1) for i in range(count)]
        good, bad = raw[: count // 2], raw[count // 2 :]
        mu_eff = effective_count(good)
        c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
        d_sigma = 2 * mu_eff / count + 0.2 + c_sigma
        c_c, c_1, c_mu, most_negative = self.rates(n, count, mu_eff)
        alpha = min(1 + c_1 / c_mu, 1 + 2 * effective_count(bad) / (mu_eff + 2), most_negative)
        by_place = [w / sum(good) for w in good] + [-alpha * w / sum(bad) for w in bad]

        steps, positive, negative, pulls = [], [], [], []
        for point, place, is_drawn in zip(points, places, drawn, strict=True):
            step = [(x - m) / self.sigma for x, m in zip(point, self.mean, strict=True)]
            length = math.sqrt(squared(self.whiten(step)))
            longest = math.sqrt(n) + 2 * n / (n + 2)
            steps.append(step if is_drawn or length <= longest else [y * longest / length for y in step])
            shared = by_place[place : place + places.count(place)]
            positive.append(sum(max(w, 0) for w in shared) / len(shared))
            negative.append(sum(min(w, 0) for w in shared) / len(shared) if is_drawn else 0)
            pulls.append(positive[-1] + (negative[-1] * n / length**2 if is_drawn else 0))

        mu_eff = effective_count(positive)
        shift = [sum(w * step[i] for w, step in zip(positive, steps, strict=True)) for i in range(n)]
        self.mean = [m + self.sigma * y for m, y in zip(self.mean, shift, strict=True)]
        gain = math.sqrt(c_sigma * (2 - c_sigma) * mu_eff)
        pairs = zip(self.path_sigma, self.whiten(shift), strict=True)
        self.path_sigma = [(1 - c_sigma) * p + gain * z for p, z in pairs]
        ratio = squared(self.path_sigma) / n
        h = ratio / (1 - (1 - c_sigma) ** (2 * self.generation)) < 2 + 4 / (n + 1)
        gain = h * math.sqrt(c_c * (2 - c_c) * mu_eff)
        self.path_c = [(1 - c_c) * p + gain * y for p, y in zip(self.path_c, shift, strict=True)]

        decay = 1 - c_1 * (1 - (1 - h) * c_c * (2 - c_c)) - c_mu * (1 + sum(negative))
        self.update(decay, [c_1, *(c_mu * w for w in pulls)], [self.path_c, *steps], c_1 + c_mu)
        self.sigma *= math.exp(min(1, c_sigma / d_sigma * (ratio - 1) / 2))

    def rates(self, n, count, mu_eff):
        c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        c_mu = min(1 - c_1, 2 * (0.25 + mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
        return c_c, c_1, c_mu, (1 - c_1 - c_mu) / (n * c_mu)

    def whiten(self, step):
        return whiten(self.factor, step)

    def update(self, decay, weights, steps, rate):
        for i, row in enumerate(self.shape):
            for j, entry in enumerate(row):
                row[j] = decay * entry + sum(w * y[i] * y[j] for w, y in zip(weights, steps, strict=True))
        self.lag += rate
        if self.lag * (len(self.mean) + 10) >= 0.5:
            self.factor, self.lag = cholesky(self.shape), 0.0


class DiagonalCMA(CMA):
    """With one variance per coordinate."""

    def start_shape(self, n):
        self.variances = [1.0] * n

    @property
    def spread(self):
        return [self.sigma * math.sqrt(variance) for variance in self.variances]

    @property
    def covariance(self):
        return [[s * s * (i == j) for j in range(len(self.mean))] for i, s in enumerate(self.spread)]

    def rates(self, n, count, mu_eff):
        c_1 = 1 / (4 * (n + 1) ** 0.75 + mu_eff / 2)
        c_mu = min(1 - c_1, c_1 * (mu_eff + 1 / mu_eff - 2 + count / (2 * (count + 5))))
        return math.sqrt(mu_eff * c_1) / 2, c_1, c_mu, math.inf

    def whiten(self, step):
        return [y / math.sqrt(variance) for y, variance in zip(step, self.variances, strict=True)]

    def update(self, decay, weights, steps, rate):
        for i, variance in enumerate(self.variances):
            change = decay - 1 + sum(w * y[i] ** 2 for w, y in zip(weights, steps, strict=True)) / variance
            self.variances[i] = variance * (1 + change) if change >= 0 else variance / (1 - change)
