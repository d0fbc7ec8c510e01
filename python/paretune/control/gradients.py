"""Clipping gradients and skipping those that are not finite, without waiting for the device."""

import math
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

from paretune.control.devices import read, stacked
from paretune.control.features import root_mean_square

# Between measurements, a gradient is cut to this many times the usual length.
MOST_SURGE = 3.0
SKIPS_BEFORE_WARNING = 20


class GradientGuard:
    """Limits each step's gradient, and keeps its length on the device until the next measurement."""

    def __init__(self, optimizer: Optimizer, clip_norm: float | None) -> None:
        self.clip_norm = clip_norm
        self.surge_norm = math.inf
        self.skipped = 0
        self.skips_in_a_row = 0
        #: The lengths since the last measurement, as clipped.
        self.norms: list[float] = []
        self._optimizer = optimizer
        self._unread: list[Tensor] = []
        self._has_set_attributes = False

    def apply(self, weights: Sequence[Tensor], loss: Tensor | None, wait: bool) -> float | None:
        """Make the gradients safe for the optimiser's next step. Return their length, if it was read.

        With `wait`, it is always read, and the gradients are left as the optimiser will use them.
        """
        gradients = [gradient for tensor in weights if (gradient := tensor.grad) is not None]
        if not gradients:
            raise ValueError(
                "the losses depend on none of the optimiser's parameters: is it another model's?"
            )
        norm = _norm_of(gradients)
        if loss is not None:
            norm = norm.add(loss.to(norm.device), alpha=0)  # Not finite if the loss is not.
        # A framework's GradScaler leaves it to a fused optimiser to divide by this.
        loss_scale = getattr(self._optimizer, "grad_scale", None)
        if loss_scale is not None:
            norm = norm / loss_scale
        self._unread.append(norm)

        is_fused = all(group.get("fused") for group in self._optimizer.param_groups)
        if wait or (norm.is_cpu and not is_fused):
            return self._apply_on_host(weights, gradients, loss_scale)
        if is_fused:
            self._leave_to_kernel(norm.float(), loss_scale)
        else:
            self._apply_on_device(gradients, norm)
        return None

    def release(self) -> None:
        """Call this after the optimiser's step."""
        if self._has_set_attributes:
            del vars(self._optimizer)["grad_scale"], vars(self._optimizer)["found_inf"]
            self._has_set_attributes = False

    def catch_up(self) -> float:
        """Read the lengths that are still on the device, and return the last, or 0 if there are none."""
        norm = 0.0
        unread, self._unread = self._unread, []
        for norm in [unread[0].item()] if len(unread) == 1 else read(unread):
            if math.isfinite(norm):
                self.norms.append(min(norm, self._limit()))
                self.skips_in_a_row = 0
                continue
            self.skipped += 1
            self.skips_in_a_row += 1
            if self.skips_in_a_row == SKIPS_BEFORE_WARNING:
                message = (
                    f"{SKIPS_BEFORE_WARNING} steps in a row were skipped: losses or gradients not finite"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=6)
        return norm

    def renew_surge_norm(self, is_wanted: bool) -> None:
        if is_wanted and any(self.norms):
            self.surge_norm = MOST_SURGE * root_mean_square(self.norms)
        self.norms = []

    def _limit(self) -> float:
        return min(self.clip_norm or math.inf, self.surge_norm)

    def _apply_on_host(
        self, weights: Sequence[Tensor], gradients: list[Tensor], loss_scale: Tensor | None
    ) -> float:
        norm = self.catch_up()
        if not math.isfinite(norm):
            drop_gradients(weights)
            return norm
        if loss_scale is not None:
            torch._foreach_div_(gradients, loss_scale.item())
            vars(self._optimizer)["grad_scale"] = None
        if norm > self._limit():
            torch._foreach_mul_(gradients, self._limit() / norm)
        return norm

    def _leave_to_kernel(self, norm: Tensor, loss_scale: Tensor | None) -> None:
        """As under a GradScaler, a fused kernel divides by `grad_scale`, and does nothing at `found_inf`."""
        divisor = (norm / self._limit()).clamp_(min=1)
        self._has_set_attributes = not hasattr(self._optimizer, "found_inf")
        vars(self._optimizer).update(
            grad_scale=divisor if loss_scale is None else divisor * loss_scale,
            found_inf=(norm - norm).nan_to_num_(1),
        )

    def _apply_on_device(self, gradients: list[Tensor], norm: Tensor) -> None:
        """Only a fused optimiser can be stopped from the device, so others get a gradient of zero."""
        factor = ((self._limit() / norm).clamp_(max=1) + (norm - norm)).nan_to_num_(0)
        for device in {gradient.device for gradient in gradients}:
            torch._foreach_mul_([part for part in gradients if part.device == device], factor.to(device))
        for gradient in gradients:
            gradient.nan_to_num_(0)


def drop_gradients(weights: Sequence[Tensor]) -> None:
    """An optimiser's step then leaves these weights, and their state, as they are."""
    for tensor in weights:
        tensor.grad = None


def _norm_of(gradients: Sequence[Tensor]) -> Tensor:
    dense = [part.coalesce().values() if part.is_sparse else part for part in gradients]
    return torch.linalg.vector_norm(stacked(torch._foreach_norm(dense)))
