"""A small ReLU network in NumPy, trained a little further whenever there is more data."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.arrays import Floats
from paretune.surrogates.blas import one_blas_thread

# Single precision halves the time, and a surrogate needs no more.
Singles: TypeAlias = NDArray[np.float32]

BATCH = 64
RATE = 3e-3
MOMENTUM = 0.9
SQUARES_DECAY = 0.99
# Adam's guard against division by zero, large enough that idle weights stay put.
MIN_GRADIENT = 1e-6


class Network:
    """Two hidden ReLU layers and a linear output, fitted to squared error."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rng: "np.random.Generator") -> None:
        self._sizes = (inputs, hidden, hidden, outputs)
        #: All weights and biases. Copying into it restores a network.
        self.parameters = np.zeros(sum((a + 1) * b for a, b in pairwise(self._sizes)), dtype=np.float32)
        self._layers = self._as_layers(self.parameters)
        # The output layer starts at zero, so that an untrained network prefers nothing.
        for layer in self._layers[:-1]:
            layer[:] = rng.standard_normal(layer.shape) * np.sqrt(2 / len(layer))

    @one_blas_thread()
    def predict(self, x: Floats) -> Floats:
        return self._activations(x.astype(np.float32))[-1].astype(np.float64)

    @one_blas_thread()
    def fit(self, x: Floats, y: Floats, steps: int, rng: "np.random.Generator") -> None:
        """Take `steps` of Adam from the present weights, at a falling rate. NaN in `y` is ignored."""
        inputs, targets = x.astype(np.float32), y.astype(np.float32)
        gradient, mean, squares = np.zeros((3, len(self.parameters)), dtype=np.float32)
        slopes = self._as_layers(gradient)
        for step in range(1, steps + 1):
            rows = rng.integers(len(x), size=BATCH) if len(x) > BATCH else slice(None)
            self._backpropagate(inputs[rows], targets[rows], slopes)
            # Plain decayed sums: their scale goes into the rate. Their zero start gives a warm-up.
            mean *= MOMENTUM
            mean += gradient
            squares *= SQUARES_DECAY
            squares += np.square(gradient, out=gradient)
            scale = (1 - MOMENTUM) * ((1 - SQUARES_DECAY**step) / (1 - SQUARES_DECAY)) ** 0.5
            rate = RATE * scale * (1 - (step - 1) / steps)
            self.parameters -= rate * mean / (np.sqrt(squares) + MIN_GRADIENT)

    def _as_layers(self, flat: Singles) -> list[Singles]:
        """View a flat array as a matrix per layer, whose last row holds the biases."""
        shapes = [(a + 1, b) for a, b in pairwise(self._sizes)]
        pieces = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes[:-1]]))
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]

    def _activations(self, x: Singles) -> list[Singles]:
        activations = [x]
        for layer in self._layers:
            sums = activations[-1] @ layer[:-1]
            sums += layer[-1]
            activations.append(sums if layer is self._layers[-1] else np.maximum(sums, 0, out=sums))
        return activations

    def _backpropagate(self, x: Singles, y: Singles, gradient: list[Singles]) -> None:
        """Write the gradient of half the mean squared error, layer by layer."""
        *inputs, output = self._activations(x)
        error = np.where(np.isnan(y), 0, output - y) / len(x)
        for layer, slopes, below in zip(self._layers[::-1], gradient[::-1], inputs[::-1], strict=True):
            np.matmul(below.T, error, out=slopes[:-1])
            error.sum(axis=0, out=slopes[-1])
            if below is not x:
                error = (error @ layer[:-1].T) * (below > 0)
