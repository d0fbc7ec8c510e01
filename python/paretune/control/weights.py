"""What is read off the weights: their lengths beside a step's, and what kind of network they make."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

from paretune.control.devices import read

# Weights that start near zero count as a matrix whose rows have this length: half of PyTorch's usual start.
LEAST_ROW_LENGTH = 0.25
SAMPLED_ROWS = 64
LEAST_SIDE = 8
# A matrix looks trained when its rows' alignment passes that of random ones by so many standard errors.
STANDARD_ERRORS = 6
ORTHOGONAL = 0.003


def reach_and_size(directions: Mapping[Tensor, Tensor], weights: Sequence[Tensor]) -> tuple[float, float]:
    """Return the least rate at which a step would move some tensor by its own length, and the weights' size.

    The size is the geometric mean of the tensors' lengths, in which each counts by its entries.
    """
    norms = read(torch._foreach_norm([*(tensor.detach() for tensor in weights), *directions.values()]))
    lengths = {
        tensor: max(norm, LEAST_ROW_LENGTH * math.sqrt(len(tensor) if tensor.dim() > 1 else 1))
        for tensor, norm in zip(weights, norms, strict=False)
    }
    steps = zip(directions, norms[len(weights) :], strict=True)
    reach = min((lengths[tensor] / step for tensor, step in steps if step), default=math.inf)
    size = math.exp(fmean(map(math.log, lengths.values()), [tensor.numel() for tensor in lengths]))
    return reach, size


def count_pretrained(weights: Sequence[Tensor]) -> int:
    """Count the matrices whose rows are more aligned than a random start leaves them.

    Independent rows of n entries have a mean squared cosine of 1/n, whatever their distribution and scale,
    and orthogonal ones have less. Training aligns them, since all learn from the same inputs.
    """
    matrices = [tensor.detach().flatten(1) for tensor in weights if tensor.dim() > 1]
    samples = [
        matrix[:: math.ceil(len(matrix) / SAMPLED_ROWS)]
        for matrix in matrices
        if min(matrix.shape) >= LEAST_SIDE
    ]
    alignments = read([_alignment(rows.float()) for rows in samples])
    # The m(m − 1)/2 scaled squares each have a variance of at most 2, so their mean has an error of 2/m.
    return sum(
        alignment > 1 + STANDARD_ERRORS * 2 / len(rows)
        for rows, alignment in zip(samples, alignments, strict=True)
    )


def count_normalized(weights: Sequence[Tensor]) -> int:
    """Count the matrices whose rows' lengths do not matter to the loss, as before batch norm.

    Such a row is orthogonal to its gradient. The weights must have their gradients.
    """
    pairs = [
        (tensor.detach().flatten(1)[:SAMPLED_ROWS].float(), tensor.grad.flatten(1)[:SAMPLED_ROWS].float())
        for tensor in weights
        if tensor.dim() > 1 and tensor.grad is not None and not tensor.grad.is_sparse
    ]
    # The squared cosine over that of random rows. Rows of zeros give NaN, and do not count.
    cosines = [
        (rows * slopes).sum(1).square().sum() / (rows.square().mean(1) * slopes.square().sum(1)).sum()
        for rows, slopes in pairs
    ]
    return sum(cosine < ORTHOGONAL for cosine in read(cosines))


def _alignment(rows: Tensor) -> Tensor:
    """Return the mean squared cosine between different rows, times their number of entries."""
    count, entries = rows.shape
    rows = torch.nn.functional.normalize(rows - rows.mean())
    return (rows @ rows.T).float().triu(1).square().sum() * (2 * entries / (count * (count - 1)))
