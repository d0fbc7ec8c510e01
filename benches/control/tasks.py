"""Training jobs: those that the policies learn from, larger ones to check them on, and the unseen ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

from benches.control import data
from benches.control.networks import (
    GPT,
    PatchTransformer,
    PretrainedEncoder,
    PretrainedResNet,
    RowReader,
    TextLSTM,
    cnn,
    mlp,
    normed,
    resnet,
    tanh,
)

OPTIMIZERS = {
    "sgd": partial(torch.optim.SGD, fused=True),
    "momentum": partial(torch.optim.SGD, momentum=0.9, fused=True),
    "rmsprop": torch.optim.RMSprop,
    "adam": partial(torch.optim.AdamW, fused=True),
}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"


@dataclass(frozen=True)
class Task:
    data: Callable[[], tuple]
    network: Callable[[], nn.Module]
    batch: int
    steps: int
    clip_norm: float | None = None
    pretrained: bool = False

    def start(self, seed):
        """Return a new network, and a closure for each step that gives its batch's losses."""
        inputs, targets = self.data()[0]
        torch.manual_seed(seed)
        network = self.network()
        epochs = math.ceil(self.steps * self.batch / len(inputs))
        order = torch.cat([torch.randperm(len(inputs)) for _ in range(epochs)])
        batches = order.split(self.batch)[: self.steps]
        return network, [partial(losses_of, network, inputs, targets, rows) for rows in batches]

    @torch.no_grad()
    def error(self, network):
        """Return the validation error: root mean square, a text's cross-entropy, or the share missed."""
        inputs, targets = (part[:1000] if self.pretrained else part for part in self.data()[1])
        outputs = torch.cat([network.eval()(part) for part in inputs.split(250)])
        if not outputs.isfinite().all():
            return math.inf
        if targets.is_floating_point():
            return F.mse_loss(outputs, targets).sqrt().item()
        if targets.dim() > 1:
            return F.cross_entropy(outputs.flatten(0, 1), targets.flatten()).item()
        return (outputs.argmax(-1) != targets).float().mean().item()


def losses_of(network, inputs, targets, rows):
    outputs, targets = network(inputs[rows]), targets[rows]
    if targets.is_floating_point():
        return F.mse_loss(outputs, targets, reduction="none")
    return F.cross_entropy(outputs.flatten(0, -2), targets.flatten(), reduction="none").view(targets.shape)


def signal_transformer(depth, norm_first):
    return PatchTransformer(nn.Conv1d(1, 32, 8, 4), 9, depth, norm_first=norm_first)


def vision_transformer():
    return PatchTransformer(nn.Conv2d(1, 32, 4, 4), 16, 3, classes=26)


def fine_tuned_encoder(name, library, batch, steps):
    network = partial(PretrainedEncoder, name, library)
    return Task(partial(data.sentences, library), network, batch, steps, clip_norm=1.0, pretrained=True)


def fine_tuned_resnet(images, side, classes, stages, steps):
    return Task(partial(images, side), partial(PretrainedResNet, classes, stages), 16, steps, pretrained=True)


TRAINING = {
    "GPT, narrow": Task(data.text, partial(GPT, 32, 2), 12, 400, clip_norm=1.0),
    "GPT, deep": Task(data.text, partial(GPT, 32, 6), 8, 250, clip_norm=1.0),
    "Transformer, post-norm": Task(
        data.mnist1d, partial(signal_transformer, 3, False), 24, 400, clip_norm=1.0
    ),
    "ResNet, 18 layers": Task(data.mnist1d, partial(resnet, 1, 12, 8), 32, 250),
    "CNN, batch norm": Task(data.warped_mnist, partial(cnn, 14, 12, 24, 32, norm=True), 32, 400),
    "CNN, plain": Task(data.warped_mnist, partial(cnn, 14, 12, 24), 32, 600),
    "LSTM, text": Task(data.text, partial(TextLSTM, 48, 1), 8, 400, clip_norm=1.0),
    "LSTM, signals": Task(data.mnist1d, partial(RowReader, nn.LSTM, 5, 32), 32, 700, clip_norm=1.0),
    "MLP, long run": Task(data.mnist1d, partial(mlp, 40, 48, 48, 48, 10), 32, 3000),
    "MLP, large batches": Task(data.mnist1d, partial(mlp, 40, 64, 64, 10), 384, 400),
    "MLP, wide": Task(data.warped_mnist, partial(mlp, 196, 256, 256, 10), 64, 400),
    "Autoencoder": Task(data.digits_to_redraw, partial(mlp, 64, 48, 12, 48, 64, after=tanh), 32, 800),
    "Regression, Friedman": Task(data.friedman, partial(mlp, 10, 48, 48, 1), 32, 1200),
    "Regression, robot arm": Task(data.robot_arm, partial(mlp, 6, 64, 64, 64, 2), 64, 1500),
    "Tiny BERT, fine-tuned": fine_tuned_encoder(TINY_BERT, "Python", 16, 120),
    "Half of ResNet-18, fine-tuned": fine_tuned_resnet(data.warped_mnist, 16, 10, 2, 100),
}

# Too slow to train policies on. They show whether a choice holds for larger and longer runs.
DEVELOPMENT = {
    "GPT, wide": Task(data.text, partial(GPT, 128, 4), 12, 400, clip_norm=1.0),
    "GPT, long run": Task(data.text, partial(GPT, 48, 2), 16, 1500, clip_norm=1.0),
    "MiniLM, Python's sentences": fine_tuned_encoder(MINILM, "Python", 8, 80),
    "ResNet-18, digits": fine_tuned_resnet(data.warped_mnist, 32, 10, 4, 60),
}

# These share no data with the tasks above.
CODE = partial(data.source, "asyncio", "email", "logging")
UNSEEN = {
    "GPT": Task(CODE, partial(GPT, 48, 3), 12, 400, clip_norm=1.0),
    "Vision transformer": Task(partial(data.letters, 16, 0.1), vision_transformer, 24, 350, clip_norm=1.0),
    "ResNet": Task(data.letters, partial(resnet, 2, 16, 6, classes=26), 32, 350),
    "CNN": Task(data.letters, partial(cnn, 16, 16, 32, 48, classes=26), 32, 800),
    "LSTM": Task(CODE, partial(TextLSTM, 64, 2), 12, 500, clip_norm=1.0),
    "GRU": Task(data.letters, partial(RowReader, nn.GRU, 32, 48, classes=26), 32, 700, clip_norm=1.0),
    "MLP": Task(data.clusters, partial(mlp, 30, 96, 96, 96, 10, after=normed), 64, 1200),
    "Regression": Task(data.borehole, partial(mlp, 8, 96, 96, 96, 1), 64, 2000),
    "MiniLM, fine-tuned": fine_tuned_encoder(MINILM, "SciPy", 8, 70),
    "ResNet-18, fine-tuned": fine_tuned_resnet(data.letters, 32, 26, 4, 60),
}
TASKS = TRAINING | DEVELOPMENT | UNSEEN
