"""The networks of the controller's tasks."""

import copy
import itertools
import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import nn

from benches.control import data

CHARACTERS = 96


def mlp(*widths, after=lambda width: [nn.ReLU()]):
    hidden = [[nn.Linear(a, b), *after(b)] for a, b in itertools.pairwise(widths[:-1])]
    return nn.Sequential(nn.Flatten(), *itertools.chain(*hidden), nn.Linear(*widths[-2:]))


def normed(width):
    return [nn.LayerNorm(width), nn.GELU(), nn.Dropout(0.1)]


def tanh(width):
    return [nn.Tanh()]


def cnn(side, *channels, classes=10, norm=False):
    """Halve the side at each layer."""
    layers = []
    for a, b in itertools.pairwise((1, *channels)):
        layers += [nn.Conv2d(a, b, 3, 2, 1), *([nn.BatchNorm2d(b)] if norm else []), nn.ReLU()]
        side = math.ceil(side / 2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels[-1] * side**2, classes))


class Residual(nn.Sequential):
    def forward(self, inputs):
        return inputs + super().forward(inputs)


def resnet(axes, width, blocks, classes=10):
    """A residual network with batch norm, for signals (one axis) or images (two)."""
    convolution, norm, pool = (
        (nn.Conv1d, nn.BatchNorm1d, nn.AdaptiveAvgPool1d)
        if axes == 1
        else (nn.Conv2d, nn.BatchNorm2d, nn.AdaptiveAvgPool2d)
    )

    def unit():
        return [norm(width), nn.ReLU(), convolution(width, width, 3, padding=1, bias=False)]

    body = [Residual(*unit(), *unit()) for _ in range(blocks)]
    head = [norm(width), nn.ReLU(), pool(1), nn.Flatten(), nn.Linear(width, classes)]
    return nn.Sequential(convolution(1, width, 5, 2 * axes, 2), *body, *head)


class PatchTransformer(nn.Module):
    """Classifies a signal or an image from its patches, with PyTorch's stock layers."""

    def __init__(self, patches, count, depth, classes=10, norm_first=True):
        super().__init__()
        width = patches.out_channels
        self.patches = patches
        self.places = nn.Parameter(0.02 * torch.randn(count, width))
        options = {"dropout": 0.0, "batch_first": True, "norm_first": norm_first}
        layers = [nn.TransformerEncoderLayer(width, 2, 2 * width, **options) for _ in range(depth)]
        self.body = nn.Sequential(*layers, nn.LayerNorm(width))
        self.head = nn.Linear(width, classes)

    def forward(self, inputs):
        return self.head(self.body(self.patches(inputs).flatten(2).transpose(1, 2) + self.places).mean(1))


class CausalAttention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.project = nn.Linear(width, 3 * width)

    def forward(self, states):
        queries, keys, values = self.project(states).unflatten(2, (3, -1, 16)).permute(2, 0, 3, 1, 4)
        return (
            F.scaled_dot_product_attention(queries, keys, values, is_causal=True).transpose(1, 2).flatten(2)
        )


class GPT(nn.Module):
    """Predicts each next character, with GPT-2's layout, starting weights and tied embeddings."""

    def __init__(self, width, depth):
        super().__init__()
        self.letters = nn.Embedding(CHARACTERS, width)
        self.places = nn.Embedding(data.CONTEXT, width)
        blocks = []
        for _ in range(depth):
            blocks += [
                Residual(nn.LayerNorm(width), CausalAttention(width), nn.Linear(width, width)),
                Residual(
                    nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
                ),
            ]
        self.body = nn.Sequential(*blocks, nn.LayerNorm(width))
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def forward(self, letters):
        return F.linear(self.body(self.letters(letters) + self.places.weight), self.letters.weight)


class TextLSTM(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.letters = nn.Embedding(CHARACTERS, width // 2)
        self.body = nn.LSTM(width // 2, width, depth, batch_first=True)
        self.head = nn.Linear(width, CHARACTERS)

    def forward(self, letters):
        return self.head(self.body(self.letters(letters))[0])


class RowReader(nn.Module):
    """Classifies a signal or an image, which a recurrent layer reads in rows."""

    def __init__(self, kind, row, width, classes=10):
        super().__init__()
        self.body = kind(row, width, batch_first=True)
        self.head = nn.Linear(width, classes)

    def forward(self, inputs):
        return self.head(self.body(inputs.view(len(inputs), -1, self.body.input_size))[0].mean(1))


@cache
def downloaded(name):
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    # Loading draws random numbers, which would make the first run differ from the others.
    with torch.random.fork_rng():
        return AutoModel.from_pretrained(name)


class PretrainedEncoder(nn.Module):
    """A pretrained BERT with a new head. Only the embeddings of tokens that occur are kept, to save time."""

    def __init__(self, name, library):
        super().__init__()
        self.body = copy.deepcopy(downloaded(name)).train()
        self.body.pooler = None
        rows = self.body.get_input_embeddings().weight[data.sentences(library)[2]].detach()
        self.body.set_input_embeddings(nn.Embedding.from_pretrained(rows, freeze=False))
        self.head = nn.Linear(self.body.config.hidden_size, 8)

    def forward(self, tokens):
        return self.head(self.body(tokens, attention_mask=tokens > 0).last_hidden_state[:, 0])


class PretrainedResNet(nn.Module):
    """ResNet-18 as trained on ImageNet, or its first stages, with a new head."""

    def __init__(self, classes, stages=4):
        super().__init__()
        self.body = copy.deepcopy(downloaded("microsoft/resnet-18")).train()
        del self.body.encoder.stages[stages:]
        self.head = nn.Linear(32 << stages, classes)

    def forward(self, images):
        return self.head(self.body(images.expand(-1, 3, -1, -1)).pooler_output.flatten(1))
