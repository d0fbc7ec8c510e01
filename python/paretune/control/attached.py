"""The controller inside a framework's training loop, which runs backward, clips and steps by itself."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from paretune.control.base import BaseController
from paretune.control.losses import Closure
from paretune.control.policy import Policy
from paretune.control.replay import Context, Replay
from paretune.control.unreduced import unreduced


class AttachedController(BaseController):
    """Sets the rates from hooks on the optimiser's step. Tell it of each batch with `note_batch`."""

    def __init__(
        self,
        optimizer: Optimizer,
        total_steps: int | None,
        policy: Policy | str | None,
        scale: float,
        replay_context: Context = nullcontext,
    ) -> None:
        super().__init__(optimizer, total_steps, policy, scale, clip_norm=None, measure_every=None)
        self._write_rate(0.0)  # The optimiser's own rate is never used, so it should not be logged.
        self._replay_context = replay_context
        self._weights: list[Tensor] = []
        self._closures: list[Closure] = []
        self._replay: Replay | None = None
        self._noted_step: int | None = None
        self._hooks = [
            optimizer.register_step_pre_hook(self._before_step),
            optimizer.register_step_post_hook(self._after_step),
        ]

    def note_batch(self, step: int, make_closure: Callable[[], Closure]) -> None:
        """Call this before each forward pass, with the framework's count of the optimiser's steps.

        `make_closure` is called only if the step is measured. Its closure gives the batch's loss again.
        """
        if step != self._noted_step:
            self.steps = self._noted_step = step
            self._weights = self._trainable_weights()
            self._closures = []
            # The replay shares the list, to which the step's other batches are added.
            self._replay = (
                Replay(self._closures, self._weights, self._replay_context) if self._is_due() else None
            )
        if self._replay:
            self._closures.append(partial(unreduced, make_closure()))

    def detach(self) -> None:
        """Leave the optimiser alone from now on."""
        for hook in self._hooks:
            hook.remove()

    def state_dict(self) -> dict[str, Any]:
        """Return the controller's state. The framework saves the optimiser's."""
        return self._state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._restore(state)
        self._write_rate(self.rate)

    def _before_step(self, _: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if closure is None:
            self._prepare()
            return None

        def closure_then_prepare() -> Any:
            # Lightning runs the forward and backward passes inside the step.
            loss = closure()
            self._prepare()
            return loss

        return args[:1], kwargs | {"closure": closure_then_prepare}

    def _prepare(self) -> None:
        replay, self._replay = self._replay, None
        self._closures = []
        # A framework may skip a batch, and then steps without gradients.
        if any(tensor.grad is not None for tensor in self._weights):
            self._prepare_step(self._weights, self._finite_difference(replay) if replay else None)

    def _after_step(self, *_: object) -> None:
        self._guard.release()
