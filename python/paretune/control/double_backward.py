"""Each example's slope along a direction, gᵢ·d, from a second backward pass. No gᵢ is ever formed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.amp import GradScaler

from paretune.control.devices import gathered, process_count, stacked
from paretune.kernels.arrays import Floats

# The slopes' mean must match the mean gradient's slope to within this share, which bfloat16 can.
TOLERANCE = 0.1
# The direction is cut to this share of the weights' length, so that its effects stay within float16.
LENGTH = 0.05
REMEDY = (
    "fused attention, torch.compile, cuDNN's recurrent layers and many custom functions have no double "
    "backward. Give the controller a function instead of the losses, as in "
    'controller.step(lambda: F.cross_entropy(model(x), y, reduction="none"))'
)


class DoubleBackward:
    """The gradient g = Σ sᵢgᵢ is linear in the examples' shares s, so gᵢ·d is the derivative of g·d by sᵢ."""

    def __init__(
        self, losses: Tensor, weights: Sequence[Tensor], scaler: GradScaler | None, check: bool
    ) -> None:
        """Leave the gradient of the mean loss in each of the weights, and keep its graph."""
        self._losses = losses.detach()
        self._check = check
        shares = torch.full_like(losses, 1 / len(losses))
        self._shares = (scaler.scale(shares) if scaler else shares).requires_grad_()
        with _naming_the_remedy():
            found = torch.autograd.grad(losses, weights, self._shares, create_graph=True, allow_unused=True)
        self._gradients = {
            w: gradient for w, gradient in zip(weights, found, strict=True) if gradient is not None
        }
        if process_count() > 1:
            # DistributedDataParallel averages only the gradients of an ordinary backward pass.
            torch.autograd.backward(losses, self._shares.detach(), retain_graph=True)
            return
        for tensor, gradient in self._gradients.items():
            # A copy, since it may be clipped; laid out like the weights, as fused optimisers assume.
            values = gradient.detach()
            tensor.grad = values.clone() if values.is_sparse else torch.empty_like(tensor).copy_(values)

    def measure(self, directions: Mapping[Tensor, Tensor], reach: float) -> tuple[Floats, Floats]:
        """Return the losses and slopes of the examples of all processes."""
        rate = LENGTH * reach
        used = [tensor for tensor in directions if tensor in self._gradients]
        gradients = [self._gradients[tensor].to_dense() for tensor in used]
        moves = [directions[tensor] * rate for tensor in used]
        with _naming_the_remedy():
            (changes,) = torch.autograd.grad(gradients, self._shares, moves)
        if self._check:
            self._require_complete(changes, gradients, moves)
        found = torch.stack([self._losses, changes]).cpu().double().numpy()
        losses, found_changes = np.hstack(gathered(found))
        return losses, found_changes / rate

    @torch.no_grad()
    def _require_complete(self, changes: Tensor, gradients: list[Tensor], moves: list[Tensor]) -> None:
        """A function that is differentiable only once can drop out of the graph without an error."""
        products = [(gradient * move).sum() for gradient, move in zip(gradients, moves, strict=True)]
        expected = stacked(products).sum().to(changes.device) / self._shares.sum()
        if not (changes.mean() - expected).abs() <= TOLERANCE * changes.abs().mean().maximum(expected.abs()):
            raise RuntimeError(
                f"the model's double backward is not finite, or misses part of its gradient: {REMEDY}"
            )


@contextmanager
def _naming_the_remedy() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise RuntimeError(f"the double backward failed ({error}); {REMEDY}") from error
