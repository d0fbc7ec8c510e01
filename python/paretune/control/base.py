"""What every controller does between a backward pass and the optimiser's step."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from paretune.arguments import positive_number, whole_number
from paretune.control.devices import gathered, process_count
from paretune.control.directions import directions_of, family_of, momentum_of
from paretune.control.double_backward import DoubleBackward
from paretune.control.features import Features, ramp_steps
from paretune.control.finite_difference import FiniteDifference
from paretune.control.gradients import GradientGuard, drop_gradients
from paretune.control.losses import Closure
from paretune.control.policy import Policy
from paretune.control.weights import count_normalized, count_pretrained, reach_and_size

LONGEST_GAP = 96
# The paper's features are averaged over more measurements, so they need them more often.
PAPER_LONGEST_GAP = 24
EARLY_STEPS = 5
# What a checkpoint holds beside the policy and the features.
SAVED = (
    *("rate", "steps", "total_steps", "scale", "measure_every"),
    *("_first_rate", "_shares", "_next_measurement", "_largest_batch", "_is_repeatable"),
    *("_trained", "_thawed_at", "_pretrained", "_normalized"),
)
SAVED_OF_GUARD = ("clip_norm", "surge_norm", "skipped", "skips_in_a_row", "norms")


class BaseController:
    """Measures a run now and then, and sets the optimiser's rates from a policy at every step."""

    def __init__(
        self,
        optimizer: Optimizer,
        total_steps: int | None,
        policy: Policy | str | None,
        scale: float,
        clip_norm: float | None,
        measure_every: int | None,
    ) -> None:
        self.total_steps = None if total_steps is None else whole_number(total_steps, "total_steps", 1)
        self.policy = _policy_for(optimizer, policy, self.total_steps)
        _require_supported(optimizer)
        self.optimizer = optimizer
        self.scale = positive_number(scale, "scale")
        if measure_every is None:
            measure_every = LONGEST_GAP if self.policy.is_scale_free else PAPER_LONGEST_GAP
        self.measure_every = whole_number(measure_every, "measure_every", 1)
        self.rate = max(float(group["lr"]) for group in optimizer.param_groups)
        self.steps = 0
        self._guard = GradientGuard(
            optimizer, None if clip_norm is None else positive_number(clip_norm, "clip_norm")
        )
        self._features = Features(momentum_of(optimizer))
        self._first_rate = self.rate
        self._shares: list[float] = []
        self._next_measurement = 0
        self._largest_batch = 0
        self._is_repeatable = False
        #: The places, among the optimiser's tensors, of those that have been trainable.
        self._trained: list[int] = []
        self._trainable_count = 0
        self._thawed_at = 0
        self._pretrained = 0
        self._normalized = 0
        self._note_added_groups()

    @property
    def skipped(self) -> int:
        """The number of steps whose loss or gradient was not finite. Reading it waits for the device."""
        self._guard.catch_up()
        return self._guard.skipped

    @property
    def clip_norm(self) -> float | None:
        """The limit on the gradient's length."""
        return self._guard.clip_norm

    def _state(self) -> dict[str, Any]:
        self._guard.catch_up()
        return {
            **{name: getattr(self, name) for name in SAVED},
            **{name: getattr(self._guard, name) for name in SAVED_OF_GUARD},
            "norms": list(self._guard.norms),
            "policy": asdict(self.policy),
            "features": self._features.state(),
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        total_steps = self.total_steps or state["total_steps"]
        policy = _policy_for(self.optimizer, Policy(**state["policy"]), total_steps)
        scale = state.get("scale", 1.0) if self.scale == 1 else self.scale
        self._guard.catch_up()
        self._features.restore(state["features"])
        vars(self).update({name: state[name] for name in SAVED if name in state})
        vars(self._guard).update({name: state[name] for name in SAVED_OF_GUARD if name in state})
        self._guard.norms = list(self._guard.norms)
        self.policy = policy
        self.total_steps = total_steps
        self.scale = scale
        self._trainable_count = 0

    def _all_weights(self) -> list[Tensor]:
        return [tensor for group in self.optimizer.param_groups for tensor in group["params"]]

    def _trainable_weights(self) -> list[Tensor]:
        """Return the weights that are not frozen, and take note of new ones."""
        self._note_added_groups()
        weights = self._all_weights()
        if not (trainable := [tensor for tensor in weights if tensor.requires_grad]):
            raise ValueError("all the optimiser's parameters are frozen")
        if len(trainable) != self._trainable_count or self._is_due():
            self._trainable_count = len(trainable)
            self._note_thawed(weights)
        return trainable

    def _note_added_groups(self) -> None:
        if added := self.optimizer.param_groups[len(self._shares) :]:
            first = self._first_rate
            self._shares = self._shares + [float(group["lr"]) / first if first else 1.0 for group in added]

    def _note_thawed(self, weights: list[Tensor]) -> None:
        """A rate that suited a new head could ruin the network under it, so it is measured afresh."""
        known = set(self._trained)
        if thawed := [
            place for place, tensor in enumerate(weights) if tensor.requires_grad and place not in known
        ]:
            self._trained = self._trained + thawed
            self._pretrained += count_pretrained([weights[place] for place in thawed])
            self._thawed_at = self._next_measurement = self.steps
            self._guard.surge_norm = math.inf
            self._features.restart()

    def _is_due(self) -> bool:
        return self.steps >= self._next_measurement

    def _finite_difference(self, replay: Closure) -> FiniteDifference:
        return FiniteDifference(replay, self._features.even_rate, self._is_repeatable)

    def _prepare_step(
        self,
        weights: list[Tensor],
        probe: DoubleBackward | FiniteDifference | None,
        loss: Tensor | None = None,
    ) -> None:
        """Guard the gradients, measure if there is a probe, and set the rates."""
        # All processes must skip the same steps, and only their gradients are the same.
        shared_loss = loss if process_count() == 1 else None
        norm = self._guard.apply(weights, shared_loss, wait=probe is not None)
        if probe and norm and math.isfinite(norm):
            self._measure(probe)
        if self._features.even_rate is None:
            drop_gradients(weights)  # There is no telling yet what rate is safe.
            return
        if self.steps == self.total_steps and self.policy.needs_total_steps:
            message = f"training goes on past total_steps={self.total_steps:,}, at a rate of nearly 0"
            warnings.warn(message, stacklevel=3)
        self.rate = self.scale * self.policy.rate(self._features.values(self.steps, self.total_steps))
        self._write_rate(self.rate)

    def _write_rate(self, rate: float) -> None:
        for group, share in zip(self.optimizer.param_groups, self._shares, strict=True):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate * share)  # A compiled or captured step holds on to this tensor.
            else:
                group["lr"] = rate * share

    def _measure(self, probe: DoubleBackward | FiniteDifference) -> None:
        directions = directions_of(self.optimizer, self._shares)
        # Frozen weights count too, so that thawing them does not look like growth.
        weights = [tensor for tensor in self._all_weights() if tensor.numel()]
        age = self.steps - self._thawed_at
        # Behind a layer that starts at zero, the first steps have no gradient to tell this from.
        if age < EARLY_STEPS or self._features.even_rate is None:
            self._normalized = count_normalized(list(directions))
        counts = {
            "matrices": sum(tensor.dim() > 1 for tensor in directions),
            "pretrained": self._pretrained,
            "normalized": self._normalized,
        }
        # All processes take the first one's figures, so that rounding cannot part their rates.
        reach, size, counts = gathered((*reach_and_size(directions, weights), counts))[0]
        if not 0 < reach < math.inf:
            return
        losses, slopes = probe.measure(directions, reach)
        if isinstance(probe, FiniteDifference):
            self._is_repeatable = probe.is_repeatable
        self._largest_batch = max(self._largest_batch, len(losses))
        # A stray batch of one says nothing of the spread.
        if not np.isfinite([losses, slopes]).all() or len(losses) == 1 < self._largest_batch:
            return
        self._features.measure(
            losses,
            slopes,
            self.rate,
            reach=reach,
            size=size,
            is_ramping=self.steps < ramp_steps(self.total_steps),
            **counts,
        )
        self._guard.renew_surge_norm(self.policy.is_scale_free)
        # A young run changes quickly, so the gaps grow with its age.
        gap = 2 + age // 3 if self.policy.is_scale_free else 1 + age // 4
        self._next_measurement = self.steps + min(self.measure_every, gap)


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
    weights = [tensor for group in optimizer.param_groups for tensor in group["params"]]
    if any(tensor.dtype == torch.float16 and tensor.requires_grad for tensor in weights):
        raise TypeError(
            "some parameters are float16, in which small steps vanish: keep them in float32 and use "
            "torch.autocast, or use bfloat16"
        )
    if any(tensor.is_complex() for tensor in weights):
        raise TypeError("the controller does not support complex parameters")
    if any(type(tensor).__name__ in ("DTensor", "FlatParameter") for tensor in weights):
        raise TypeError(
            "the controller does not support sharded parameters, as in FSDP: use DistributedDataParallel"
        )
