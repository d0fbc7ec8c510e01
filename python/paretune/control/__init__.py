"""A learned step-size controller: training with no learning rate to tune.

Only `StepSizeController` needs PyTorch.
"""

from typing import TYPE_CHECKING

from paretune.control.features import Features
from paretune.control.policy import Policy
from paretune.control.reps import REPS, reps_weights
from paretune.control.training import train_policy
from paretune.extras import needs_extra

if TYPE_CHECKING:
    from paretune.control.controller import StepSizeController
else:

    def __getattr__(name: str) -> object:
        if name != "StepSizeController":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with needs_extra("torch", name):
            from paretune.control.controller import StepSizeController
        return StepSizeController


__all__ = ["REPS", "Features", "Policy", "StepSizeController", "reps_weights", "train_policy"]
