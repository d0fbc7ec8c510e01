"""What Gaussian processes predict for a study: its objectives, its limits, and where trials fail."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats
from paretune.space import Cells
from paretune.surrogates.gp import GaussianProcess

# More than the logarithm of any acquisition value can make up for.
BREACH_PENALTY = 1000.0


class Constraint(NamedTuple):
    """A candidate counts by the chance that `process` stays below `bound`."""

    process: GaussianProcess
    bound: float
    #: Whether a candidate that is predicted to pass the bound comes last, whatever it would gain.
    is_strict: bool


@dataclass(frozen=True)
class Posterior:
    """Losses are scaled here so that the trials span [0, 1]."""

    #: None where a formula gives the objective.
    objectives: list[GaussianProcess | None]
    constraints: list[Constraint]
    #: The losses to improve on, with those that running trials are expected to bring.
    front: Floats
    #: Losses beyond this are of no use.
    reference: Floats
    #: The unit codes of the trials around which to look.
    centres: Floats
    #: How many trials have started since the last that reached the front.
    stalled: int
    #: Returns a row of losses for each objective that has no process.
    known: Callable[[Cells], Floats]

    def acquisition_values(self, gains: Floats, unit: Floats) -> Floats:
        """Return the logarithm of each candidate's gain times its chance to meet the constraints."""
        penalties: Floats | float = 0.0
        for process, bound, is_strict in self.constraints:
            chances = process.probability_below(bound, unit)
            gains = gains * chances
            if is_strict:
                penalties = penalties + BREACH_PENALTY * (chances < 0.5)
        return np.log(np.fmax(gains, np.finfo(float).tiny)) - penalties

    def with_running(self, cells: Cells, unit: Floats) -> Self:
        """Put what running trials are predicted to give on the front, unless it breaks a constraint."""
        is_feasible = np.ones(len(unit), dtype=bool)
        for process, bound, _ in self.constraints:
            is_feasible &= process.median(unit) <= bound
        losses = median_losses(self.objectives, self.known(cells), unit)
        return replace(self, front=np.concatenate([self.front, losses[is_feasible]]))

    def condition_on(self, unit: Floats) -> Self:
        """Return the posterior of a study that has nothing more to learn about the objectives at `unit`."""
        return replace(
            self, objectives=[process and process.condition_on(unit) for process in self.objectives]
        )


def median_losses(objectives: list[GaussianProcess | None], known: Floats, unit: Floats) -> Floats:
    """Return the median predictions as (n, m). `known` has a row for each objective without a process."""
    rows = iter(known)
    return np.column_stack(
        [next(rows) if process is None else process.median(unit) for process in objectives]
    )
