"""How many settings move, and how far."""

import math
from dataclasses import dataclass

import numpy as np

from paretune.kernels.arrays import Floats

MAX_SIGMA = 0.2
MIN_SIGMA = 0.005
SUCCESSES_TO_WIDEN = 3
MIN_FAILURES_TO_NARROW = 5
# A success beats the best by this share of its size.
MIN_GAIN = 0.001
# No more settings than this move at once, on average.
MAX_MOVED = 20


def move_probability(dimensions: int, steps: int, planned_steps: int) -> float:
    """Return each setting's chance to move, after `steps` of the evaluations planned beyond the design."""
    first = min(MAX_MOVED / dimensions, 1.0)
    if planned_steps <= 1:
        return first
    return max(1 / dimensions, first * (1 - math.log(steps + 1) / math.log(planned_steps)))


def is_success(losses: Floats, violations: Floats) -> bool:
    """Tell whether the last row is a clear gain on each before it, in an objective or towards the limits."""
    least = violations[:-1].min(initial=np.inf)
    if least > 0 or violations[-1] > 0:
        return bool(violations[-1] < least * (1 - MIN_GAIN))
    rivals = losses[:-1][violations[:-1] == 0]
    return bool((losses[-1] < rivals - MIN_GAIN * np.abs(rivals)).any(axis=1).all())


@dataclass
class StepSize:
    """The deviation of a move, as a share of the range."""

    sigma: float = MAX_SIGMA
    #: Successes in a row, or minus the failures in a row.
    streak: float = 0

    def record(self, succeeded: bool, dimensions: int) -> bool:
        """Count one result, and tell whether it completed a streak."""
        self.streak = max(self.streak, 0) + 1 if succeeded else min(self.streak, 0) - 1
        if -max(MIN_FAILURES_TO_NARROW, dimensions) < self.streak < SUCCESSES_TO_WIDEN:
            return False
        self.sigma = min(2 * self.sigma, MAX_SIGMA) if succeeded else self.sigma / 2
        self.streak = 0
        return True

    @property
    def has_converged(self) -> bool:
        return self.sigma < MIN_SIGMA
