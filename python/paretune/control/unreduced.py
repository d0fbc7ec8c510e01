"""Each example's loss, from a training step that returns only their mean, as those of frameworks do."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import Node
from torch.overrides import TorchFunctionMode

from paretune.control.losses import graph_of

REDUCTIONS = (torch.mean, torch.sum, torch.nanmean, Tensor.mean, Tensor.sum, Tensor.nanmean)


def unreduced(compute_loss: Callable[[], Tensor]) -> Tensor:
    """Return the losses behind a scalar: of its first loss function, or else of its first mean or sum.

    One term of a loss is enough, because the policies compare its slopes with its own spread.
    """
    with _Recorder() as recorder:
        loss = compute_loss()
    graph = graph_of(loss)
    terms = [values for node, values in [*recorder.losses, *recorder.reductions] if node in graph]
    if terms := [values for values in terms if values.numel()]:
        return next((values for values in terms if values.numel() > 1), terms[0])
    raise ValueError(
        "the controller finds no loss per example behind this loss. Compute it with a loss function of "
        "torch.nn, or as the mean or sum of a tensor; a fused kernel that gives only the mean hides them"
    )


class _Recorder(TorchFunctionMode):
    """Notes each scalar with a gradient that is reduced from many values, with those values."""

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[tuple[Node, Tensor]] = []
        self.reductions: list[tuple[Node, Tensor]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func not in REDUCTIONS and "reduction" not in kwargs:
            return result
        if not isinstance(result, Tensor) or result.grad_fn is None or result.numel() != 1:
            return result
        if func in REDUCTIONS:
            self.reductions.append((result.grad_fn, args[0] if args else kwargs["input"]))
            return result
        values = func(*args, **kwargs | {"reduction": "none"})
        if "ignore_index" in kwargs and not args[1].is_floating_point():
            values = values[args[1] != kwargs["ignore_index"]]
        self.losses.append((result.grad_fn, values))
        return result
