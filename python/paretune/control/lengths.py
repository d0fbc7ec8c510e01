"""The lengths of gradients, weights and steps."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

# Weights that start near zero count as a matrix whose rows have this length: half of PyTorch's usual start.
LEAST_ROW_LENGTH = 0.25


def lengths_of(tensors: Sequence[Tensor]) -> list[float]:
    """Return each tensor's Euclidean length, waiting for the device only once."""
    lengths = torch._foreach_norm([part.coalesce().values() if part.is_sparse else part for part in tensors])
    if all(length.is_cpu for length in lengths):
        return [length.item() for length in lengths]  # There is nothing to wait for, and this is quicker.
    return torch.stack([length.to(lengths[0].device) for length in lengths]).tolist()


def size_of(weights: Sequence[Tensor]) -> float:
    """Return the geometric mean of the tensors' lengths, in which each counts by its entries."""
    return math.exp(fmean(map(math.log, _weight_lengths(weights)), [tensor.numel() for tensor in weights]))


def reach_of(directions: Mapping[Tensor, Tensor]) -> float:
    """Return the least rate at which a step would move some tensor by its own length."""
    pairs = zip(_weight_lengths(list(directions)), lengths_of(list(directions.values())), strict=True)
    return min((length / step for length, step in pairs if step), default=math.inf)


def _weight_lengths(weights: Sequence[Tensor]) -> list[float]:
    lengths = lengths_of([tensor.detach() for tensor in weights])
    rows = [len(tensor) if tensor.dim() > 1 else 1 for tensor in weights]
    return [
        max(length, LEAST_ROW_LENGTH * math.sqrt(count)) for length, count in zip(lengths, rows, strict=True)
    ]
