"""The direction d of a PyTorch optimiser's next step, which moves the weights by −rate · d.

Nothing here changes the optimiser or the gradients.
"""

from collections.abc import Mapping, Sequence
from inspect import unwrap
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adam, AdamW, Optimizer, RMSprop

from paretune.control.devices import read

Entries = Mapping[str, Any]


def family_of(optimizer: Optimizer) -> str:
    """Return the name under which the optimiser's policies are filed."""
    # A subclass with a step of its own goes in a direction that is not known here.
    steps = [unwrap(kind.step) for kind in (SGD, RMSprop, Adam, AdamW)]
    if not isinstance(optimizer, Optimizer) or unwrap(type(optimizer).step) not in steps:
        raise TypeError(
            f"the controller does not know {type(optimizer).__name__}: pass an instance of torch.optim.SGD, "
            "RMSprop, Adam or AdamW, as in StepSizeController(torch.optim.AdamW(model.parameters()))"
        )
    if isinstance(optimizer, SGD):
        return "momentum" if momentum_of(optimizer) else "sgd"
    return "rmsprop" if isinstance(optimizer, RMSprop) else "adam"


def momentum_of(optimizer: Optimizer) -> float:
    return max(float(group.get("betas", [group.get("momentum")])[0]) for group in optimizer.param_groups)


@torch.no_grad()
def directions_of(optimizer: Optimizer, shares: Sequence[float]) -> dict[Tensor, Tensor]:
    """Return d for each tensor of weights that has a gradient, times its group's share of the rate."""
    # A fused optimiser counts its steps on the device, so all counts are read at once.
    counted = {tensor: state["step"] for tensor, state in optimizer.state.items() if "step" in state}
    steps = dict(zip(counted, read(list(counted.values())), strict=True))
    directions = {}
    for group, share in zip(optimizer.param_groups, shares, strict=True):
        options = group | {"betas": [float(beta) for beta in group.get("betas", ())]}
        for tensor in group["params"]:
            if share and tensor.grad is not None and tensor.numel():
                state = optimizer.state.get(tensor, {}) | {"step": steps.get(tensor, 0)}
                directions[tensor] = _direction_of(optimizer, options, tensor, state) * share
    return directions


def _direction_of(optimizer: Optimizer, group: Entries, weights: Tensor, state: Entries) -> Tensor:
    assert weights.grad is not None
    gradient = weights.grad.to_dense()
    if group["maximize"]:
        gradient = -gradient
    rule = _sgd if isinstance(optimizer, SGD) else _rmsprop if isinstance(optimizer, RMSprop) else _adam
    if not (decay := group["weight_decay"]):
        return rule(gradient, state, group)
    if group.get("decoupled_weight_decay", isinstance(optimizer, AdamW)):
        return rule(gradient, state, group) + decay * weights
    return rule(gradient + decay * weights, state, group)


def _sgd(gradient: Tensor, state: Entries, group: Entries) -> Tensor:
    momentum, velocity = group["momentum"], state.get("momentum_buffer")
    if not momentum:
        return gradient
    if velocity is None:
        velocity = gradient
    else:
        velocity = momentum * velocity.to_dense() + (1 - group["dampening"]) * gradient
    direction: Tensor = gradient + momentum * velocity if group["nesterov"] else velocity
    return direction


def _rmsprop(gradient: Tensor, state: Entries, group: Entries) -> Tensor:
    square = _averaged(state.get("square_avg"), gradient.square(), group["alpha"])
    if group["centered"]:
        square -= _averaged(state.get("grad_avg"), gradient, group["alpha"]).square()
    direction: Tensor = gradient / square.sqrt_().add_(group["eps"])
    if "momentum_buffer" in state:
        direction += group["momentum"] * state["momentum_buffer"]
    return direction


def _adam(gradient: Tensor, state: Entries, group: Entries) -> Tensor:
    first, second = group["betas"]
    step = state["step"] + 1
    mean = _averaged(state.get("exp_avg"), gradient, first)
    square = _averaged(state.get("exp_avg_sq"), gradient.square(), second)
    if "max_exp_avg_sq" in state:
        square = torch.maximum(square, state["max_exp_avg_sq"])
    return mean.div_(square.div_(1 - second**step).sqrt_().add_(group["eps"])).div_(1 - first**step)


def _averaged(average: Tensor | None, latest: Tensor, discount: float) -> Tensor:
    return latest * (1 - discount) if average is None else average.lerp(latest, 1 - discount)
