"""The PyTorch controller."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.optim import Optimizer

from paretune.arguments import positive_number, whole_number
from paretune.control.directions import direction_of, family_of, momentum_of
from paretune.control.double_backward import REMEDY, DoubleBackward
from paretune.control.features import Features
from paretune.control.finite_difference import FiniteDifference
from paretune.control.lengths import lengths_of, reach_of, size_of
from paretune.control.losses import NO_FLOAT16, Closure, backward, closures_of, flattened, forward
from paretune.control.policy import Policy

# A young run changes quickly, so the gap between measurements is at most this share of its age.
GAP_SHARE = 0.25
SKIPS_BEFORE_WARNING = 20
# What a checkpoint holds beside the optimiser, the policy and the features.
SAVED = (
    *("rate", "steps", "skipped", "clip_norm", "measure_every"),
    *("_first_rate", "_shares", "_next_measurement", "_largest_batch", "_skips_in_a_row"),
)


class StepSizeController:
    """Sets the learning rate of SGD, RMSprop, Adam or AdamW at every step, from how the training goes.

    After Daniel, Taylor and Nowozin, AAAI 2016. With `total_steps`, the rate also decays to the end of
    the run. `policy` is a `Policy`, or the kind of a shipped one, such as "paper". `clip_norm` limits
    the gradient's length. The losses' slopes are measured at least every `measure_every` steps.

    Parameter groups keep the ratios of their rates; `rate` is that of the fastest. `steps` counts the
    calls of `step`, and `skipped` those that changed nothing because a loss or gradient was not finite.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        total_steps: int | None = None,
        *,
        policy: Policy | str | None = None,
        clip_norm: float | None = None,
        measure_every: int = 24,
    ) -> None:
        self.total_steps = None if total_steps is None else whole_number(total_steps, "total_steps", 1)
        self.policy = _policy_for(optimizer, policy, self.total_steps)
        _require_supported(optimizer)
        self.optimizer = optimizer
        self.clip_norm = None if clip_norm is None else positive_number(clip_norm, "clip_norm")
        self.measure_every = whole_number(measure_every, "measure_every", 1)
        self.rate = self._first_rate = max(float(group["lr"]) for group in optimizer.param_groups)
        self.steps = self.skipped = 0
        self._features = Features(momentum_of(optimizer))
        self._shares: list[float] = []
        self._next_measurement = self._largest_batch = self._skips_in_a_row = 0

    def step(self, losses: Tensor | Closure | Sequence[Closure]) -> Tensor:
        """Clear the gradients, run backward on the mean loss, set the rate and step. Return that mean.

        `losses` has a loss per example. A function that returns them serves models with no double
        backward, and may be called several times. A list of functions accumulates their gradients.
        """
        weights = self._cleared_weights()
        is_due = self.steps >= self._next_measurement
        probe: DoubleBackward | FiniteDifference | None = None
        if not isinstance(losses, Tensor):
            closures = closures_of(losses)
            if is_due:
                probe = FiniteDifference(partial(forward, closures), weights, self._features.even_rate)
            values, mean = backward(closures, weights)
        elif is_due:
            probe, values = DoubleBackward(flattened(losses), weights), losses.detach().flatten()
            mean = values.mean()
        else:
            values, mean = backward([lambda: losses], weights)

        norm = self._clipped_norm(weights)
        if math.isfinite(norm) and math.isfinite(mean.item()):
            self._features.note_gradient(norm)
            self._largest_batch = max(self._largest_batch, values.numel())
            # A stray batch of one says nothing of the spread, and a gradient of zero nothing at all.
            if probe and norm and (len(values) > 1 or self._largest_batch == 1):
                self._measure(probe, values.detach())
            self._move()
        else:
            self._skip()
        self.steps += 1
        return mean

    def state_dict(self) -> dict[str, Any]:
        """Return the state of the controller and its optimiser, which `torch.save` takes."""
        return {name: getattr(self, name) for name in (*SAVED, "total_steps")} | {
            "optimizer": self.optimizer.state_dict(),
            "policy": asdict(self.policy),
            "features": self._features.state(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from `state_dict()`. If this controller was given `total_steps`, that holds."""
        if missing := {*SAVED, "total_steps", "optimizer", "policy", "features"} - set(state):
            raise ValueError(f"this is not a controller's state_dict: it lacks {min(missing, key=len)!r}")
        total_steps = self.total_steps or state["total_steps"]
        policy = _policy_for(self.optimizer, Policy(**state["policy"]), total_steps)
        self.optimizer.load_state_dict(state["optimizer"])
        self._features.restore(state["features"])
        vars(self).update({name: state[name] for name in SAVED}, policy=policy, total_steps=total_steps)

    @property
    def param_groups(self) -> NoReturn:
        """Refuses whatever takes the controller for an optimiser, of which a GradScaler is the likeliest."""
        raise AttributeError(
            f"the controller is not an optimiser (see its `rate` and `optimizer`); {NO_FLOAT16}"
        )

    def _cleared_weights(self) -> list[Tensor]:
        groups = self.optimizer.param_groups
        if added := groups[len(self._shares) :]:
            first = self._first_rate
            self._shares = self._shares + [float(group["lr"]) / first if first else 1.0 for group in added]
        weights = [tensor for group in groups for tensor in group["params"]]
        for tensor in weights:
            tensor.grad = None
        if not (trainable := [tensor for tensor in weights if tensor.requires_grad]):
            raise ValueError("all the optimiser's parameters are frozen")
        return trainable

    def _clipped_norm(self, weights: list[Tensor]) -> float:
        if not (gradients := [gradient for tensor in weights if (gradient := tensor.grad) is not None]):
            raise ValueError(
                "the losses depend on none of the optimiser's parameters: is it another model's?"
            )
        norm = math.hypot(*lengths_of(gradients))
        if self.clip_norm is not None and self.clip_norm < norm < math.inf:
            torch._foreach_mul_(gradients, self.clip_norm / norm)
            return self.clip_norm
        return norm

    def _measure(self, probe: DoubleBackward | FiniteDifference, losses: Tensor) -> None:
        directions = {
            tensor: direction_of(self.optimizer, group, tensor) * share
            for group, share in zip(self.optimizer.param_groups, self._shares, strict=True)
            for tensor in group["params"]
            if share and tensor.grad is not None and tensor.numel()
        }
        if not directions or not 0 < (reach := reach_of(directions)) < math.inf:
            return
        is_first = self._features.even_rate is None
        if isinstance(probe, DoubleBackward):
            slopes = probe.slopes(directions, check=is_first)
        else:
            slopes = probe.slopes(directions, reach, check=is_first)
        if slopes.isfinite().all():
            # Frozen weights count too, so that thawing them does not look like growth.
            size = size_of([w for group in self.optimizer.param_groups for w in group["params"] if w.numel()])
            matrices = sum(tensor.dim() > 1 for tensor in directions)
            losses, slopes = losses.cpu().double(), slopes.cpu().double()
            self._features.measure(losses, slopes, self.rate, reach=reach, size=size, matrices=matrices)
            self._next_measurement = self.steps + min(self.measure_every, 1 + int(GAP_SHARE * self.steps))
        elif is_first and isinstance(probe, DoubleBackward):
            raise RuntimeError(f"the double backward is not finite; {REMEDY}")

    def _move(self) -> None:
        if self._features.even_rate is None:
            return  # Only zero gradients so far: there is no telling what rate is safe.
        if self.steps == self.total_steps and self.policy.needs_total_steps:
            message = f"training goes on past total_steps={self.total_steps:,}, at a rate of nearly 0"
            warnings.warn(message, stacklevel=3)
        self.rate = self.policy.rate(self._features.values(self.steps, self.total_steps))
        for group, share in zip(self.optimizer.param_groups, self._shares, strict=True):
            group["lr"] = self.rate * share
        self.optimizer.step()
        self._skips_in_a_row = 0

    def _skip(self) -> None:
        self.skipped += 1
        self._skips_in_a_row += 1
        if self._skips_in_a_row == SKIPS_BEFORE_WARNING:
            message = f"the last {SKIPS_BEFORE_WARNING} steps were skipped: losses or gradients not finite"
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _policy_for(optimizer: Optimizer, policy: Policy | str | None, total_steps: int | None) -> Policy:
    family = family_of(optimizer)
    if not isinstance(policy, Policy):
        policy = Policy.shipped(family, policy or ("timed" if total_steps else "open"))
    if policy.optimizer != family:
        raise ValueError(
            f"the policy was trained for {policy.optimizer!r}, and does not carry over to {family!r}"
        )
    if policy.needs_total_steps and total_steps is None:
        raise ValueError("this policy decays the rate to the end of the run, so it needs total_steps")
    return policy


def _require_supported(optimizer: Optimizer) -> None:
    types = {tensor.dtype for group in optimizer.param_groups for tensor in group["params"]}
    if torch.float16 in types:
        raise TypeError(f"some parameters are float16: {NO_FLOAT16}")
    if any(kind.is_complex for kind in types):
        raise TypeError("the controller does not support complex parameters")
    if (
        torch.distributed.is_available()
        and torch.distributed.is_initialized()
        and torch.distributed.get_world_size() > 1
    ):
        raise RuntimeError(
            "the controller does not support distributed training: each process would pick its own rate"
        )
