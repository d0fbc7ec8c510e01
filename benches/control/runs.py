"""One training run of a task under each way to set the rate. Each returns the final validation error."""

import math

import torch

from benches.control.tasks import OPTIMIZERS, Task
from paretune.control import Policy, StepSizeController

# How often a plain run looks whether it has diverged, and can stop.
CHECK_EVERY = 25

# Set on import, so that workers compute exactly as the main process would. Subnormal numbers, which
# dead units leave in an optimiser's averages, would slow a run several times over.
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def controlled(task: Task, policy: Policy, seed: int, rate: float) -> float:
    network, closures = task.start(seed)
    optimizer = OPTIMIZERS[policy.optimizer](network.parameters(), lr=rate)
    controller = StepSizeController(optimizer, task.steps, policy=policy)
    for closure in closures:
        controller.step(closure if task.closure else closure())
        if controller.skipped > CHECK_EVERY:
            return math.inf
    return task.error(network)


def fixed(task: Task, family: str, seed: int, rate: float, cosine: bool = False) -> float:
    network, closures = task.start(seed)
    return _finish(task, network, closures, OPTIMIZERS[family](network.parameters(), lr=rate), cosine)


def prodigy(task: Task, seed: int, cosine: bool, corrected: bool) -> float:
    """With AdamW's weight decay, at the rate of 1 that its authors advise."""
    from prodigyopt import Prodigy

    network, closures = task.start(seed)
    optimizer = Prodigy(network.parameters(), weight_decay=0.01, use_bias_correction=corrected)
    return _finish(task, network, closures, optimizer, cosine)


def schedule_free(task: Task, seed: int, rate: float) -> float:
    from schedulefree import AdamWScheduleFree

    network, closures = task.start(seed)
    optimizer = AdamWScheduleFree(
        network.parameters(), rate, weight_decay=0.01, warmup_steps=task.steps // 20
    )
    optimizer.train()
    if not train(closures, optimizer):
        return math.inf
    optimizer.eval()
    # Batch norm must see the averaged weights, as its authors advise.
    with torch.no_grad():
        for closure in closures[-50:]:
            closure()
    return task.error(network)


def _finish(task, network, closures, optimizer, cosine):
    return task.error(network) if train(closures, optimizer, cosine) else math.inf


def train(closures, optimizer, cosine=False):
    """Take the steps, and return whether the run lived to its end."""
    group = optimizer.param_groups[0]
    peak = group["lr"]
    for step, closure in enumerate(closures):
        if cosine:
            group["lr"] = peak * (1 + math.cos(math.pi * step / len(closures))) / 2
        optimizer.zero_grad()
        loss = closure().mean()
        loss.backward()
        optimizer.step()
        if step % CHECK_EVERY == 0 and not loss.isfinite():
            return False
    return True
