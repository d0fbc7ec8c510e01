"""Small networks in NumPy: a perceptron, and the convolutional network that HORD's authors tuned."""

import math
from itertools import pairwise

import numpy as np

from benches.training.datasets import Split, split
from benches.training.task import Params
from paretune import Choice, Float, Int
from paretune.samplers.opal import network_cost

PERCEPTRON_EPOCHS = 52
PERCEPTRON = {
    "lr": Float(1e-3, 2.0, log=True),
    "momentum": Float(0.0, 0.98),
    "schedule": Choice(["constant", "cosine", "drops"]),
    "weight_decay": Float(1e-6, 1e-1, log=True),
    "dropout": Float(0.0, 0.6),
    "batch": Int(40, 320, log=True),
    "layers": Int(1, 3),
    "width": Int(4, 64, log=True),
}
SCHEDULES = {
    "constant": lambda progress: 1.0,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "drops": lambda progress: 0.2 ** ((progress >= 0.5) + (progress >= 0.75)),
}
CNN_EPOCHS = 16
# The 19 settings of Ilievski and others (2017), with the layers and batches scaled down.
CNN = {
    "lr": Float(0.005, 0.3),
    "momentum": Float(0.6, 0.99),
    "weight_decay": Float(0.0, 0.01),
    "lr_decay": Float(0.0, 0.01),
    "batch": Int(24, 128),
    **{f"filters_{layer}": Int(2, 10) for layer in (1, 2)},
    **{f"units_{layer}": Int(12, 48) for layer in (1, 2)},
    **{f"slope_{part}": Float(0.0, 0.5) for part in ("convolutions", "dense")},
    **{f"deviation_{layer}": Float(0.0, 0.5) for layer in (1, 2, 3, 4)},
    **{f"dropout_{layer}": Float(0.0, 0.5) for layer in (1, 2, 3, 4)},
}


class Dense:
    """Weights, then a leaky ReLU and dropout. A slope of 1 makes the layer linear."""

    def __init__(self, inputs: int, outputs: int, deviation: float, slope: float, dropout: float) -> None:
        self.shape = (inputs + 1, outputs)
        self.deviation = deviation
        self.slope = np.float32(slope)
        self.dropout = dropout

    def forward(self, x: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        self.x = x
        z = x @ self.weights[1:] + self.weights[0]
        self.gate = np.float32(1) if self.slope == 1 else (z > 0) * (1 - self.slope) + self.slope
        if rng is not None and self.dropout:
            self.gate = self.gate * (rng.random(z.shape, np.float32) >= self.dropout) / (1 - self.dropout)
        return z * self.gate

    def backward(self, slope: np.ndarray, is_first: bool) -> np.ndarray:
        slope = slope * self.gate
        self.gradient[0] = slope.sum(axis=0)
        self.gradient[1:] = self.x.T @ slope
        return slope if is_first else slope @ self.weights[1:].T


class Convolution(Dense):
    """A padded 3×3 convolution of square images, and mean pooling by 2."""

    def __init__(self, side: int, channels: int, filters: int, *options: float) -> None:
        super().__init__(9 * channels, filters, *options)
        shifts = [np.eye(side, k=shift, dtype=np.float32) for shift in (-1, 0, 1)]
        # Products with these matrices gather each pixel's neighbours, and pool.
        self.gather = np.stack([np.kron(a, b) for a in shifts for b in shifts], axis=1).reshape(-1, side**2)
        halve = np.eye(side // 2, dtype=np.float32).repeat(2, axis=1) / 2
        self.pool = np.kron(halve, halve)

    def forward(self, x: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        count, pixels = len(x), self.gather.shape[1]
        patches = (self.gather @ x.reshape(count, pixels, -1)).reshape(count * pixels, -1)
        return (self.pool @ super().forward(patches, rng).reshape(count, pixels, -1)).reshape(count, -1)

    def backward(self, slope: np.ndarray, is_first: bool) -> np.ndarray:
        count = len(slope)
        spread = self.pool.T @ slope.reshape(count, len(self.pool), -1)
        slope = super().backward(spread.reshape(-1, self.shape[1]), is_first)
        return slope if is_first else (self.gather.T @ slope.reshape(count, len(self.gather), -1))


class Network:
    """Layers trained by SGD with momentum. Subclasses give the schedule."""

    counts_errors = False

    def __init__(self, layers: list[Dense], data: Split, params: Params, seed: int, size: float) -> None:
        self.layers, self.data, self.params = layers, data, params
        self.rng = np.random.default_rng(seed)
        self.log_size = math.log(size)
        self.epoch = self.updates = 0
        ends = np.cumsum([math.prod(layer.shape) for layer in layers])
        self.weights, self.gradient, self.velocity = np.zeros((3, ends[-1]), np.float32)
        for layer, (start, end) in zip(layers, pairwise([0, *ends]), strict=True):
            layer.weights = self.weights[start:end].reshape(layer.shape)
            layer.gradient = self.gradient[start:end].reshape(layer.shape)
            layer.weights[1:] = self.rng.normal(0, layer.deviation, layer.weights[1:].shape)
        self.targets = np.eye(data.classes, dtype=np.float32)[data.y] if data.classes else data.y[:, None]

    def rate(self) -> float:
        raise NotImplementedError

    def advance(self, step: int) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            while self.epoch < step and np.isfinite(self.weights).all():
                order = self.rng.permutation(len(self.targets))
                x, targets, batch = self.data.x[order], self.targets[order], self.params["batch"]
                for start in range(0, max(len(x) - batch, 0) + 1, batch):
                    self._update(x[start : start + batch], targets[start : start + batch])
                self.epoch += 1
            self.predicted = self._predict(self.data.x_valid, None)
        return self._loss(self.counts_errors), self.log_size

    def other_loss(self) -> float:
        return self._loss(not self.counts_errors)

    def _loss(self, counts_errors: bool) -> float:
        predicted, y = self.predicted, self.data.y_valid
        with np.errstate(all="ignore"):
            if not self.data.classes:
                losses = np.abs(predicted[:, 0] - y) ** (1 if counts_errors else 2)
            elif counts_errors:
                losses = predicted.argmax(axis=1) != y
            else:
                losses = -np.log(predicted[np.arange(len(y)), y] + 1e-12)
            loss = float(losses.mean())
        return loss if math.isfinite(loss) and np.isfinite(predicted).all() else math.nan

    def _predict(self, x: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        for layer in self.layers:
            x = layer.forward(x, rng)
        if not self.data.classes:
            return x
        odds = np.exp(x - x.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _update(self, x: np.ndarray, targets: np.ndarray) -> None:
        slope = (self._predict(x, self.rng) - targets) / len(x)
        for layer in reversed(self.layers):
            slope = layer.backward(slope, layer is self.layers[0])
        self.velocity *= self.params["momentum"]
        self.velocity += self.gradient + self.params["weight_decay"] * self.weights
        self.weights -= self.params["lr"] * self.rate() * self.velocity
        self.updates += 1


class Perceptron(Network):
    """Its loss is the cross-entropy, or the squared error."""

    def __init__(self, dataset: str, params: Params, seed: int) -> None:
        data = split(dataset, 320)
        widths = [data.x.shape[1], *[params["width"]] * params["layers"]]
        layers = [Dense(a, b, math.sqrt(2 / a), 0, params["dropout"]) for a, b in pairwise(widths)]
        layers.append(Dense(widths[-1], data.classes or 1, math.sqrt(1 / widths[-1]), 1, 0))
        super().__init__(
            layers, data, params, seed, network_cost(widths[0], [*widths[1:], data.classes or 1])
        )

    def rate(self) -> float:
        return SCHEDULES[self.params["schedule"]](self.epoch / PERCEPTRON_EPOCHS)


class Cnn(Network):
    """Its loss is the error rate, and its size OPAL's cost."""

    counts_errors = True

    def __init__(self, dataset: str, params: Params, seed: int) -> None:
        def options(layer: int) -> tuple[float, float, float]:
            slope = params["slope_convolutions" if layer <= 2 else "slope_dense"]
            return params[f"deviation_{layer}"], slope, params[f"dropout_{layer}"]

        data = split(dataset, 256)
        filters = params["filters_1"], params["filters_2"]
        units = params["units_1"], params["units_2"]
        layers = [
            Convolution(8, 1, filters[0], *options(1)),
            Convolution(4, *filters, *options(2)),
            Dense(4 * filters[1], units[0], *options(3)),
            Dense(*units, *options(4)),
            Dense(units[1], data.classes, math.sqrt(1 / units[1]), 1, 0),
        ]
        cost = network_cost((8, 8, 1), [*units, data.classes], [(count, 3, 2) for count in filters])
        super().__init__(layers, data, params, seed, cost)

    def rate(self) -> float:
        return 1 / (1 + self.params["lr_decay"] * self.updates)
