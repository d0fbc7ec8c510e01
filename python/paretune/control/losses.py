"""What `step` may be given, and its plain backward pass."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

Closure: TypeAlias = Callable[[], Tensor]

EXAMPLE = 'as F.cross_entropy(model(x), y, reduction="none") gives'
NO_FLOAT16 = (
    "mixed precision in float16 needs a GradScaler, which the controller does not support; "
    "use torch.autocast with dtype=torch.bfloat16, which needs none"
)


def closures_of(given: object) -> list[Closure]:
    """Return the functions that give a batch's losses: one, or one for each part of the batch."""
    closures: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not closures or not all(map(callable, closures)):
        raise TypeError(
            f"step takes a tensor with a loss per example, {EXAMPLE}; a function that returns one; or, for "
            f"gradient accumulation, a list of such functions. It was given a {type(given).__name__}"
        )
    return closures


def flattened(losses: object) -> Tensor:
    """Return the losses as a vector. Every entry counts as an example."""
    if not isinstance(losses, Tensor):
        raise TypeError(f"the losses must be a tensor, {EXAMPLE}, not {type(losses).__name__}")
    if not losses.dim():
        raise ValueError(
            f"the controller needs a loss per example, not a scalar: leave out the mean, {EXAMPLE}"
        )
    if not losses.numel():
        raise ValueError("the batch is empty: there are no losses to learn from")
    if not losses.requires_grad:
        raise ValueError(
            "the losses have no gradient: they are detached, under no_grad, or all weights are frozen"
        )
    if losses.dtype == torch.float16:
        raise TypeError(f"the losses are float16: {NO_FLOAT16}")
    return losses.flatten()


def forward(closures: Sequence[Closure]) -> Tensor:
    # Gradients stay on: a loss may need them, and turning them off can switch to other kernels.
    return torch.cat([flattened(closure()).detach() for closure in closures])


def backward(closures: Sequence[Closure], weights: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Leave the gradient of the mean loss in the weights, and return the losses and that mean."""
    if len(closures) == 1:
        losses = flattened(closures[0]())
        torch.autograd.backward(mean := losses.mean())
        return losses, mean.detach()
    parts = []
    for closure in closures:
        losses = flattened(closure())
        torch.autograd.backward(losses.sum())
        parts.append(losses.detach())
    losses = torch.cat(parts)
    for tensor in weights:
        if tensor.grad is not None:
            tensor.grad /= len(losses)
    return losses, losses.mean()
