"""Each example's slope along a direction, gᵢ·d, from a second backward pass. No gᵢ is ever formed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

# The slopes' mean must match the mean gradient's slope to within this share, which bfloat16 can.
TOLERANCE = 0.1
REMEDY = (
    "fused attention, torch.compile, cuDNN's recurrent layers and many custom functions have no double "
    "backward. Give the controller a function instead of the losses, as in "
    'controller.step(lambda: F.cross_entropy(model(x), y, reduction="none"))'
)


class DoubleBackward:
    """The gradient g = Σ sᵢgᵢ is linear in the examples' shares s, so gᵢ·d is the derivative of g·d by sᵢ."""

    def __init__(self, losses: Tensor, weights: Sequence[Tensor]) -> None:
        """Leave the gradient of the mean loss in each of the weights, and keep its graph."""
        self._shares = torch.full_like(losses, 1 / len(losses), requires_grad=True)
        with _naming_the_remedy():
            found = torch.autograd.grad(losses, weights, self._shares, create_graph=True, allow_unused=True)
        self._gradients = {
            w: gradient for w, gradient in zip(weights, found, strict=True) if gradient is not None
        }
        for tensor, gradient in self._gradients.items():
            # A copy, since it may be clipped; laid out like the weights, as fused optimisers assume.
            values = gradient.detach()
            tensor.grad = values.clone() if values.is_sparse else torch.empty_like(tensor).copy_(values)

    def slopes(self, directions: Mapping[Tensor, Tensor], check: bool) -> Tensor:
        with _naming_the_remedy():
            gradients = [self._gradients[tensor].to_dense() for tensor in directions]
            (slopes,) = torch.autograd.grad(gradients, self._shares, list(directions.values()))
        if check:
            # A function that is differentiable only once can drop out of the graph without an error.
            pairs = zip(gradients, directions.values(), strict=True)
            expected = sum((gradient.detach() * direction).sum().item() for gradient, direction in pairs)
            if abs(slopes.mean().item() - expected) > TOLERANCE * max(
                slopes.abs().mean().item(), abs(expected)
            ):
                raise RuntimeError(f"the model's double backward misses part of its gradient: {REMEDY}")
        return slopes


@contextmanager
def _naming_the_remedy() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise RuntimeError(f"the double backward failed ({error}); {REMEDY}") from error
