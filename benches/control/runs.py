"""One training run of a task under each way to set the rate. Each returns the final validation error."""

import math

import torch

from benches.control.tasks import OPTIMIZERS, Task
from paretune.control import Policy, StepSizeController

# How often a run looks whether it has diverged, and can stop.
CHECK_EVERY = 25
# The share of the peak rate, by the share of the run that is done.
SCHEDULES = {
    "fixed": lambda done: 1.0,
    "cosine": lambda done: min(done / 0.05, (1 + math.cos(math.pi * max(done - 0.05, 0) / 0.95)) / 2),
    "linear": lambda done: min(done / 0.2, (1 - done) / 0.8),
}

# Set on import, so that workers compute exactly as the main process would. Subnormal numbers, which
# dead units leave in an optimiser's averages, would slow a run several times over.
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def controlled(task: Task, policy: Policy, seed: int, scale: float = 1.0, rate: float = 1e-3) -> float:
    network, closures = task.start(seed)
    optimizer = OPTIMIZERS[policy.optimizer](network.parameters(), lr=rate)
    controller = StepSizeController(
        optimizer, task.steps, policy=policy, scale=scale, clip_norm=task.clip_norm
    )
    for step, closure in enumerate(closures):
        controller.step(closure)
        if step % CHECK_EVERY == 0 and controller.skipped > CHECK_EVERY:
            return math.inf
    return task.error(network)


def scheduled(task: Task, family: str, seed: int, rate: float, schedule: str) -> float:
    network, closures = task.start(seed)
    optimizer = OPTIMIZERS[family](network.parameters(), lr=rate)
    return task.error(network) if train(task, closures, optimizer, schedule) else math.inf


def prodigy(task: Task, seed: int) -> float:
    """With AdamW's weight decay, at the rate of 1 that its authors advise, and their warm-up options."""
    from prodigyopt import Prodigy

    network, closures = task.start(seed)
    optimizer = Prodigy(
        network.parameters(), weight_decay=0.01, use_bias_correction=True, safeguard_warmup=True
    )
    return task.error(network) if train(task, closures, optimizer, "cosine") else math.inf


def train(task, closures, optimizer, schedule="fixed"):
    """Take the steps, and return whether the run lived to its end."""
    (group,) = optimizer.param_groups
    peak = group["lr"]
    for step, closure in enumerate(closures):
        group["lr"] = peak * SCHEDULES[schedule]((step + 0.5) / len(closures))
        optimizer.zero_grad()
        loss = closure().mean()
        loss.backward()
        if task.clip_norm:
            torch.nn.utils.clip_grad_norm_(group["params"], task.clip_norm, foreach=True)
        optimizer.step()
        if step % CHECK_EVERY == 0 and not loss.isfinite():
            return False
    return True
