"""What `step` may be given, and its plain backward pass."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.amp import GradScaler
from torch.autograd.graph import Node

from paretune.control.devices import process_count

Closure: TypeAlias = Callable[[], Tensor]

EXAMPLE = 'as F.cross_entropy(model(x), y, reduction="none") gives'
NEEDS_SCALER = (
    "small gradients vanish in float16, which torch.autocast uses on CUDA by default. Pass "
    "scaler=torch.amp.GradScaler() to StepSizeController, or give autocast dtype=torch.bfloat16"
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
    # A scaled loss would overflow in float16.
    return losses.flatten().float() if losses.dtype == torch.float16 else losses.flatten()


def graph_of(tensor: Tensor) -> set[Node]:
    """Return the operations through which the tensor's gradient flows."""
    nodes: set[Node] = set()
    waiting = [tensor.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes:
            nodes.add(node)
            waiting += [following for following, _ in node.next_functions]
    return nodes


def refuse_float16(losses: Tensor) -> None:
    # The losses' own type says nothing, since autocast computes them in float32.
    if any(value.dtype == torch.float16 for node in graph_of(losses) for value in node._input_metadata):
        raise TypeError(
            f"the model computes in float16, and the controller has no GradScaler: {NEEDS_SCALER}"
        )


def backward(closures: Sequence[Closure], weights: Sequence[Tensor], scaler: GradScaler | None) -> Tensor:
    """Leave the gradient of the mean loss in the weights, times the scaler's factor, and return that mean."""
    if len(closures) == 1:
        mean = flattened(closures[0]()).mean()
        torch.autograd.backward(scaler.scale(mean) if scaler else mean)
        return mean.detach()

    sums = []
    count = 0
    unit: Tensor | None = None
    for closure in closures:
        losses = flattened(closure())
        count += len(losses)
        # The parts are weighed at about their final size, so that scaled gradients do not overflow.
        if unit is None:
            unit = _mean_over_processes(len(losses) * len(closures), losses)
        total = losses.sum()
        torch.autograd.backward(scaler.scale(total / unit) if scaler else total / unit)
        sums.append(total.detach())
        if len(sums) == 1:
            copy_gradients(weights)
    assert unit is not None
    correction = unit / _mean_over_processes(count, unit)
    for tensor in weights:
        if tensor.grad is not None:
            tensor.grad *= correction.to(tensor.device)
    return torch.stack(sums).sum() / count


def _mean_over_processes(count: int, beside: Tensor) -> Tensor:
    """Processes may have different numbers of losses, and must still end with the same gradient."""
    total = torch.full((), count, dtype=torch.float32, device=beside.device)
    if process_count() > 1:
        torch.distributed.all_reduce(total)
    return total / process_count()


def copy_gradients(weights: Sequence[Tensor]) -> None:
    """Move the gradients out of a CUDA graph's memory, which its next forward pass overwrites."""
    for tensor in weights:
        if tensor.grad is not None:
            tensor.grad = tensor.grad.clone()
