"""The controller for a training loop of one's own."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from torch import Tensor
from torch.amp import GradScaler
from torch.optim import Optimizer

from paretune.control.base import BaseController
from paretune.control.double_backward import DoubleBackward
from paretune.control.finite_difference import FiniteDifference
from paretune.control.gradients import drop_gradients
from paretune.control.losses import Closure, backward, closures_of, copy_gradients, flattened, refuse_float16
from paretune.control.policy import Policy
from paretune.control.replay import Replay


class StepSizeController(BaseController):
    """Sets the learning rate of SGD, RMSprop, Adam or AdamW at every step, from how the training goes.

    After Daniel, Taylor and Nowozin, AAAI 2016.

    Args:
        optimizer: Its own rate is not used, but its parameter groups keep the ratios of theirs.
        total_steps: The run's length, if known. The rate then warms up and decays over it.
        scale: Multiplies all rates. It is the one setting worth a search, over 0.5, 1 and 2.
        clip_norm: Limits the gradient's length, as `clip_grad_norm_` does.
        scaler: The `GradScaler` that float16 needs. The controller calls it; do not call it yourself.
        policy: A `Policy`, or the kind of a shipped one, such as "paper".
        measure_every: The longest gap between measurements: 96 steps, or 24 for the paper's policy.

    Attributes:
        rate: The last step's rate, in the fastest parameter group.
        steps: The number of calls of `step`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        total_steps: int | None = None,
        *,
        scale: float = 1.0,
        clip_norm: float | None = None,
        scaler: GradScaler | None = None,
        policy: Policy | str | None = None,
        measure_every: int | None = None,
    ) -> None:
        self._stepper = optimizer
        inner = _inside_lightning_wrapper(optimizer) or optimizer
        super().__init__(inner, total_steps, policy, scale, clip_norm, measure_every)
        if scaler is not None and not isinstance(scaler, GradScaler):
            raise TypeError(f"scaler must be a torch.amp.GradScaler, not {scaler!r}")
        self._scaler = scaler if scaler and scaler.is_enabled() else None

    def step(self, losses: Tensor | Closure | Sequence[Closure]) -> Tensor:
        """Clear the gradients, run backward on the mean loss, set the rate and step. Return that mean.

        Args:
            losses: A function that returns a loss per example, and may be called several times; a list of
                such functions, whose gradients are accumulated; or the losses themselves, if the model
                has a double backward.
        """
        drop_gradients(self._all_weights())
        weights = self._trainable_weights()
        if self._is_due():
            self._stepper = _lightning_wrapper_of(self.optimizer) or self._stepper
            mean, probe = self._backward_with_probe(losses, weights)
        else:
            closures = [lambda: losses] if isinstance(losses, Tensor) else closures_of(losses)
            mean, probe = backward(closures, weights, self._scaler), None
        if self._scaler:
            self._scaler.unscale_(self.optimizer)
            # The scaler's `step` can make the host wait, so an overflow is skipped as any bad gradient is.
            self._scaler.update()
        self._prepare_step(weights, probe, mean)
        try:
            self._stepper.step()
        finally:
            self._guard.release()
        self.steps += 1
        return mean

    def state_dict(self) -> dict[str, Any]:
        """Return the state of the controller, its optimiser and its scaler, which `torch.save` takes."""
        scaler = self._scaler.state_dict() if self._scaler else None
        return self._state() | {"optimizer": self.optimizer.state_dict(), "scaler": scaler}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from `state_dict()`. If this controller was given `total_steps` or `scale`, they hold."""
        if missing := {"steps", "total_steps", "optimizer", "policy", "features"} - set(state):
            raise ValueError(f"this is not a controller's state_dict: it lacks {min(missing, key=len)!r}")
        self._restore(state)
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self.optimizer.load_state_dict(state["optimizer"])
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate  # Loading replaces a rate that is a tensor.
        self._write_rate(self.rate)
        if self._scaler and state.get("scaler"):
            self._scaler.load_state_dict(state["scaler"])

    @property
    def param_groups(self) -> NoReturn:
        # A GradScaler is the likeliest to take the controller for an optimiser.
        raise AttributeError(
            "the controller is not an optimiser (see its `rate` and `optimizer`). Pass a GradScaler as "
            "StepSizeController(optimizer, scaler=scaler), and leave all its calls to the controller"
        )

    def _backward_with_probe(
        self, losses: Tensor | Closure | Sequence[Closure], weights: list[Tensor]
    ) -> tuple[Tensor, DoubleBackward | FiniteDifference]:
        is_first = self._features.even_rate is None
        if isinstance(losses, Tensor):
            values = flattened(losses)
            if is_first and not self._scaler:
                refuse_float16(values)
            return values.detach().mean(), DoubleBackward(values, weights, self._scaler, check=is_first)
        closures = closures_of(losses)
        replay = Replay(closures, weights)
        mean = backward(closures, weights, self._scaler)
        if is_first and not self._scaler:
            copy_gradients(weights)
            refuse_float16(replay())  # A compiled pass hides its types.
        return mean, self._finite_difference(replay)


def _inside_lightning_wrapper(optimizer: Any) -> Optimizer | None:
    is_wrapper = any(kind.__name__ == "LightningOptimizer" for kind in type(optimizer).__mro__)
    return optimizer.optimizer if is_wrapper else None


def _lightning_wrapper_of(optimizer: Optimizer) -> Optimizer | None:
    """Return the optimiser's wrapper in the Lightning module whose `training_step` is running, if any.

    Lightning counts only the steps that go through it, and saves no checkpoint while the count is 0.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "training_step":
        frame = frame.f_back
    module: Any = frame.f_locals.get("self") if frame else None
    if not any(kind.__name__ == "LightningModule" for kind in type(module).__mro__):
        return None
    if module.automatic_optimization:
        raise RuntimeError(
            "Lightning steps the optimiser itself here: give the Trainer paretune.control.lightning."
            "ControllerCallback() in place of a StepSizeController, or set automatic_optimization to False"
        )
    wrappers = module.optimizers()
    wrappers = wrappers if isinstance(wrappers, list) else [wrappers]
    return next((wrapper for wrapper in wrappers if _inside_lightning_wrapper(wrapper) is optimizer), None)
