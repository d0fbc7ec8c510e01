"""A small network and its training, which the controller's tests share."""

from functools import partial

import pytest
import torch
from torch import nn, optim
from torch.nn.functional import cross_entropy

OPTIMIZERS = {
    "sgd": optim.SGD,
    "momentum": partial(optim.SGD, momentum=0.9),
    "rmsprop": optim.RMSprop,
    "adam": optim.Adam,
    "fused adamw": partial(optim.AdamW, fused=True),
}
each_optimizer = pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
both_ways = pytest.mark.parametrize("closure", [False, True], ids=["tensor", "closure"])


def network(*extra):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 24), *extra, nn.ReLU(), nn.Linear(24, 2))


def batch(size=32):
    """Two classes that no line separates."""
    x = torch.randn(size, 6)
    return x, (x[:, 0] * x[:, 1] > 0).long()


def losses_of(model, x, y, scale=1, offset=0):
    return scale * cross_entropy(model(x), y, reduction="none") + offset


def train(controller, model, steps, closure=False, size=32, scale=1, offset=0):
    rates = []
    for _ in range(steps):
        losses = partial(losses_of, model, *batch(size), scale, offset)
        controller.step(losses if closure else losses())
        rates.append(controller.rate)
    return rates


def error_of(model):
    x, y = batch(1000)
    return (model.eval()(x).argmax(1) != y).float().mean().item()


def flat(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach()
