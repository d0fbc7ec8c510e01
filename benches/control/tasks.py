"""Training jobs: those that the policies learn from, those that chose the features, and the unseen ones."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

from benches.control import data

CHARACTERS = 96
OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "momentum": partial(torch.optim.SGD, momentum=0.9),
    "rmsprop": torch.optim.RMSprop,
    "adam": partial(torch.optim.AdamW, fused=True),
}


@dataclass(frozen=True)
class Task:
    data: Callable[[], tuple]
    network: Callable[[], nn.Module]
    batch: int
    steps: int
    closure: bool = False
    """Whether the network lacks a double backward."""

    def start(self, seed):
        """Return a new network, and a closure for each step that gives its batch's losses."""
        (inputs, targets), _ = self.data()
        torch.manual_seed(seed)
        network = self.network()
        epochs = math.ceil(self.steps * self.batch / len(inputs))
        order = torch.cat([torch.randperm(len(inputs)) for _ in range(epochs)])
        batches = order.split(self.batch)[: self.steps]
        return network, [partial(losses_of, network, inputs, targets, rows) for rows in batches]

    @torch.no_grad()
    def error(self, network):
        """Return the share of validation labels that are missed, or the root mean square error."""
        _, (inputs, targets) = self.data()
        outputs = torch.cat([network.eval()(part) for part in inputs.split(500)])
        if not outputs.isfinite().all():
            return math.inf
        if targets.is_floating_point():
            return F.mse_loss(outputs, targets).sqrt().item()
        return (outputs.argmax(-1) != targets).float().mean().item()


def losses_of(network, inputs, targets, rows):
    outputs, targets = network(inputs[rows]), targets[rows]
    if targets.is_floating_point():
        return F.mse_loss(outputs, targets, reduction="none")
    return F.cross_entropy(outputs.flatten(0, -2), targets.flatten(), reduction="none").view(targets.shape)


def mlp(*widths, after=lambda width: [nn.ReLU()]):
    hidden = [[nn.Linear(a, b), *after(b)] for a, b in itertools.pairwise(widths[:-1])]
    return nn.Sequential(nn.Flatten(), *itertools.chain(*hidden), nn.Linear(*widths[-2:]))


def cnn(axes, side, *channels, norm=False):
    """Halve the side at each layer."""
    convolution, batch_norm = (nn.Conv1d, nn.BatchNorm1d) if axes == 1 else (nn.Conv2d, nn.BatchNorm2d)
    layers = []
    for a, b in itertools.pairwise((1, *channels)):
        size = 5 if a == 1 else 3
        layers += [convolution(a, b, size, 2, size // 2), *([batch_norm(b)] if norm else []), nn.ReLU()]
        side = math.ceil(side / 2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels[-1] * side**axes, 10))


def pooled_cnn():
    blocks = [[nn.Conv2d(a, b, 3), nn.ReLU(), nn.MaxPool2d(2)] for a, b in ((1, 8), (8, 16))]
    head = [nn.Flatten(), nn.Linear(64, 48), nn.ReLU(), nn.Dropout(0.2), nn.Linear(48, 10)]
    return nn.Sequential(*itertools.chain(*blocks), *head)


class Residual(nn.Sequential):
    def forward(self, inputs):
        return inputs + super().forward(inputs)


def residual_mlp(inputs, width, blocks):
    def block():
        return Residual(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    body = [block() for _ in range(blocks)]
    return nn.Sequential(nn.Flatten(), nn.Linear(inputs, width), *body, nn.Linear(width, 10))


def resnet(width, blocks):
    def unit():
        return [nn.BatchNorm1d(width), nn.ReLU(), nn.Conv1d(width, width, 3, padding=1)]

    body = [Residual(*unit(), *unit()) for _ in range(blocks)]
    head = [nn.BatchNorm1d(width), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, 10)]
    return nn.Sequential(nn.Conv1d(1, width, 5, 2, 2), *body, *head)


def encoder_layers(width, count, **options):
    return [
        nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0.0, batch_first=True, **options)
        for _ in range(count)
    ]


class PatchTransformer(nn.Module):
    """Classifies a signal from its overlapping patches."""

    def __init__(self, width=32):
        super().__init__()
        self.patches = nn.Conv1d(1, width, 8, 4)
        self.places = nn.Parameter(0.02 * torch.randn(9, width))
        self.body = nn.Sequential(*encoder_layers(width, 1, norm_first=True))
        self.head = nn.Linear(width, 10)

    def forward(self, signals):
        return self.head(self.body(self.patches(signals).transpose(1, 2) + self.places).mean(1))


class TextTransformer(nn.Module):
    """Predicts each next character, with PyTorch's stock layers."""

    def __init__(self, width=48):
        super().__init__()
        self.letters, self.places = nn.Embedding(CHARACTERS, width), nn.Embedding(data.CONTEXT, width)
        self.layers = nn.ModuleList(encoder_layers(width, 2))
        self.head = nn.Linear(width, CHARACTERS)
        self.mask = nn.Transformer.generate_square_subsequent_mask(data.CONTEXT)

    def forward(self, letters):
        states = self.letters(letters) + self.places.weight
        for layer in self.layers:
            states = layer(states, self.mask, is_causal=True)
        return self.head(states)


class TextWindow(nn.Module):
    """Predicts each next character from the last four."""

    def __init__(self):
        super().__init__()
        self.letters = nn.Embedding(CHARACTERS, 16)
        self.head = nn.Sequential(nn.Linear(64, 96), nn.Tanh(), nn.Linear(96, CHARACTERS))

    def forward(self, letters):
        return self.head(F.pad(self.letters(letters), (0, 0, 3, 0)).unfold(1, 4, 1).flatten(2))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.LSTM(5, 32, batch_first=True), nn.Linear(32, 10)

    def forward(self, signals):
        return self.head(self.body(signals.view(-1, 8, 5))[0].mean(1))


def normed(width):
    return [nn.LayerNorm(width), nn.ReLU(), nn.Dropout(0.1)]


def tanh(width):
    return [nn.Tanh()]


TRAINING = {
    "MNIST, MLP": Task(data.small_mnist, partial(mlp, 196, 64, 10), 32, 400),
    "MNIST, CNN": Task(data.small_mnist, partial(cnn, 2, 14, 8, 16), 32, 600),
    "MNIST, pooled CNN": Task(data.small_mnist, pooled_cnn, 16, 800),
    "MNIST-1D, MLP": Task(data.mnist1d, partial(mlp, 40, 64, 64, 10), 64, 1200),
    "MNIST-1D, long run": Task(data.mnist1d, partial(mlp, 40, 48, 48, 48, 10), 32, 4000),
    "MNIST-1D, deep MLP": Task(data.mnist1d, partial(mlp, 40, *[40] * 6, 10), 64, 1500),
    "MNIST-1D, large batches": Task(data.mnist1d, partial(mlp, 40, 48, 48, 10), 384, 600),
    "MNIST-1D, wide MLP": Task(data.mnist1d, partial(mlp, 40, 192, 192, 10), 128, 300),
    "MNIST-1D, residual MLP": Task(data.mnist1d, partial(residual_mlp, 40, 48, 2), 32, 1000),
    "MNIST-1D, CNN": Task(data.mnist1d, partial(cnn, 1, 40, 16, 16, 16), 16, 600),
    "MNIST-1D, CNN with batch norm": Task(data.mnist1d, partial(cnn, 1, 40, 16, 16, norm=True), 64, 300),
    "digits, MLP with dropout": Task(data.digits, partial(mlp, 64, 48, 48, 10, after=normed), 16, 400),
    "digits, autoencoder": Task(data.digits_to_redraw, partial(mlp, 64, 48, 12, 48, 64, after=tanh), 32, 600),
    "Friedman, MLP": Task(data.friedman, partial(mlp, 10, 48, 48, 1), 32, 1200),
}

DEVELOPMENT = {
    "MNIST-1D, patch Transformer": Task(data.mnist1d, PatchTransformer, 32, 800, closure=True),
    "text, MLP on embeddings": Task(data.text, TextWindow, 8, 1200),
    "MNIST, wide MLP": Task(data.mnist, partial(mlp, 784, 256, 128, 10), 64, 600),
    "MNIST-1D, longer run": Task(data.mnist1d, partial(mlp, 40, 64, 64, 64, 10), 32, 6000),
    "robot arm, MLP": Task(data.robot_arm, partial(mlp, 6, 128, 128, 128, 128, 2), 64, 3000),
    "MNIST-1D, LSTM": Task(data.mnist1d, Recurrent, 32, 1000, closure=True),
}

UNSEEN = {
    "CNN": Task(data.warped_mnist, partial(cnn, 2, 28, 16, 32, 64), 32, 1500),
    "ResNet": Task(partial(data.mnist1d, 7), partial(resnet, 24, 3), 32, 600),
    "Transformer": Task(data.text, TextTransformer, 12, 800, closure=True),
    "Regression": Task(data.option_prices, partial(mlp, 4, 128, 128, 128, 128, 1), 64, 2500),
}
