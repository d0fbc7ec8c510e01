"""The step-size controller for the Hugging Face `Trainer`."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

from paretune.control.policy import Policy
from paretune.extras import needs_extra

with needs_extra("transformers", "the controller for the Trainer"):
    import torch
    from accelerate.optimizer import AcceleratedOptimizer
    from torch import Tensor, nn
    from transformers import Trainer

    from paretune.control.attached import AttachedController

__all__ = ["attach_controller"]


def attach_controller(trainer: Trainer, *, scale: float = 1.0, policy: Policy | str | None = None) -> None:
    """Let the controller set a trainer's learning rate. Call this before `trainer.train()`.

    It replaces `learning_rate`, `lr_scheduler_type` and the warm-up. At some steps it calls the trainer's
    `compute_loss` again on the same batch.

    Args:
        trainer: A `Trainer`, or a subclass of it.
        scale: Multiplies all rates.
        policy: A `Policy`, or the kind of a shipped one. "open" suits a run that stops early.
    """
    if trainer.is_deepspeed_enabled or trainer.is_fsdp_enabled:
        raise ValueError("the controller runs on one device or under DDP, not with DeepSpeed or FSDP")
    if trainer.lr_scheduler is not None:
        raise ValueError("the controller sets the rates, so it needs a new Trainer that has no scheduler")
    scheduler = _Scheduler(trainer, scale, policy)
    vars(trainer).update(
        lr_scheduler=scheduler, create_scheduler=scheduler.start, compute_loss=scheduler.noted_loss
    )


class _Scheduler:
    """Takes the scheduler's place, so that the trainer logs the controller's rate and saves its state."""

    def __init__(self, trainer: Trainer, scale: float, policy: Policy | str | None) -> None:
        self._trainer = trainer
        self._scale = scale
        self._policy = policy
        self._compute_loss = trainer.compute_loss
        self._controller: AttachedController | None = None

    def start(self, num_training_steps: int, optimizer: Any = None) -> "_Scheduler":
        optimizer = optimizer or self._trainer.optimizer
        while isinstance(optimizer, AcceleratedOptimizer):
            optimizer = optimizer.optimizer
        if self._controller:
            self._controller.detach()
        self._controller = AttachedController(optimizer, num_training_steps, self._policy, self._scale)
        vars(self._trainer)["lr_scheduler"] = self
        return self

    def noted_loss(self, model: nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if self._controller and model.training and torch.is_grad_enabled():
            step = self._trainer.state.global_step
            # Computing the loss may take the labels out of the inputs.
            self._controller.note_batch(
                step, lambda: partial(self._loss, copy.deepcopy(inputs), args, kwargs)
            )
        return self._compute_loss(model, inputs, *args, **kwargs)

    def step(self) -> None:
        """Do nothing: the rate is set inside the optimiser's step."""

    def get_last_lr(self) -> list[float]:
        return [self._controller.rate if self._controller else 0.0]

    def state_dict(self) -> dict[str, Any]:
        return {"controller": self._controller.state_dict()} if self._controller else {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        # The checkpoint may be of a run under an ordinary scheduler.
        if self._controller and "controller" in state:
            self._controller.load_state_dict(state["controller"])

    def _loss(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
        # The bare model, because a parallel wrapper would expect a backward pass, or use other threads.
        with self._trainer.compute_loss_context_manager():
            loss: Any = self._compute_loss(self._trainer.model, copy.deepcopy(inputs), *args, **kwargs)
        return loss[0] if isinstance(loss, tuple) else loss
