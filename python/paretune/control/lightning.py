"""The step-size controller for Lightning."""

import copy
import inspect
import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from paretune.control.policy import Policy
from paretune.extras import needs_extra

with needs_extra("lightning", "the controller for Lightning"):
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
    from torch import Tensor, nn

    from paretune.control.attached import AttachedController

__all__ = ["ControllerCallback"]


class ControllerCallback(Callback):
    """Sets the learning rate of the module's optimiser at every step, in place of a scheduler.

    Use it as `Trainer(callbacks=[ControllerCallback()])`. At some steps it calls `training_step` again on
    the same batch, and undoes what that logs or stores on the module.

    Args:
        scale: Multiplies all rates.
        total_steps: The run's length. By default it follows from `max_steps` or `max_epochs`.
        policy: A `Policy`, or the kind of a shipped one. "open" suits a run that stops early.
    """

    def __init__(
        self, *, scale: float = 1.0, total_steps: int | None = None, policy: Policy | str | None = None
    ) -> None:
        self._scale = scale
        self._total_steps = total_steps
        self._policy = policy
        self._controller: AttachedController | None = None
        self._loaded: dict[str, Any] = {}

    @property
    def rate(self) -> float | None:
        """The last step's rate, or None before training."""
        return self._controller.rate if self._controller else None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        _require_supported(trainer, pl_module)
        total_steps = self._total_steps or _length_of(trainer)
        context = partial(_scratch_attributes, pl_module)
        controller = AttachedController(
            trainer.optimizers[0], total_steps, self._policy, self._scale, context
        )
        if self._loaded:
            controller.load_state_dict(self._loaded)
        self._controller = controller
        self._loaded = {}
        training_step = trainer.strategy.training_step

        def noted_training_step(*args: Any) -> Any:
            controller.note_batch(
                trainer.global_step, lambda: partial(_loss_of, pl_module, copy.deepcopy(args))
            )
            return training_step(*args)

        vars(trainer.strategy)["training_step"] = noted_training_step

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        vars(trainer.strategy).pop("training_step", None)
        if self._controller:
            self._controller.detach()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.on_train_end(trainer, pl_module)

    def state_dict(self) -> dict[str, Any]:
        return self._loaded or (self._controller.state_dict() if self._controller else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._loaded = state_dict


def _length_of(trainer: Trainer) -> int | None:
    """Return the run's steps, unless it has no end, or only Lightning's default of 1,000 epochs."""
    if trainer.max_steps == -1 and trainer.max_epochs in (-1, 1000, None):
        return None
    steps = trainer.estimated_stepping_batches
    return int(steps) if 0 < steps < math.inf else None


def _require_supported(trainer: Trainer, module: LightningModule) -> None:
    if not module.automatic_optimization:
        raise ValueError("with manual optimisation, call a StepSizeController in training_step instead")
    if len(trainer.optimizers) != 1 or trainer.lr_scheduler_configs:
        raise ValueError(
            "the controller sets the rates: let configure_optimizers return an optimiser and no scheduler"
        )
    if (
        not isinstance(trainer.strategy, SingleDeviceStrategy | DDPStrategy)
        or trainer.strategy.handles_gradient_accumulation
    ):
        raise ValueError(
            f"the controller runs on one device or under DDP, not {type(trainer.strategy).__name__}"
        )
    if "dataloader_iter" in inspect.signature(module.training_step).parameters:
        raise ValueError(
            "the controller repeats training_step on the same batch, so that cannot take dataloader_iter"
        )


def _loss_of(module: LightningModule, args: tuple[Any, ...]) -> Tensor:
    with module.trainer.precision_plugin.train_step_context():
        output: Any = module.training_step(*copy.deepcopy(args))
    return output["loss"] if isinstance(output, Mapping) else output


@contextmanager
def _scratch_attributes(root: nn.Module) -> Iterator[None]:
    """Log nothing, and undo what a step stores on the modules: counters, lists, and metrics' states."""
    originals = {module: dict(vars(module)) for module in root.modules()}
    try:
        for module, attributes in originals.items():
            vars(module).update({name: _scratch_copy(value) for name, value in attributes.items()})
        vars(root)["log"] = lambda *_, **__: None
        yield
    finally:
        for module, attributes in originals.items():
            vars(module).clear()
            vars(module).update(attributes)


def _scratch_copy(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value if value.requires_grad or isinstance(value, nn.Parameter) else value.clone()
    if type(value) in (dict, defaultdict):
        copied = value.copy()
        copied.update({key: _scratch_copy(item) for key, item in value.items()})
        return copied
    return value.copy() if type(value) in (list, set, deque) else value
