"""L-BFGS within bounds, for a budget of a few evaluations. Importing SciPy's takes longer than a search."""

from collections.abc import Callable
from typing import NamedTuple

from paretune._core import lbfgs as native
from paretune.kernels.arrays import Floats


class Lbfgs(NamedTuple):
    lower: Floats
    upper: Floats
    #: The first step's multiple of the gradient.
    initial_rate: float
    #: No step moves a variable further than this.
    max_step: float
    #: A step that is predicted to gain less ends the search.
    tolerance: float
    evaluations: int

    def minimize(
        self, function: Callable[[Floats], tuple[float, Floats]], start: Floats
    ) -> tuple[Floats, float]:
        """Return the lowest point found, and its value. `function` returns a value and its gradient."""
        return native.minimize(function, start, self)
