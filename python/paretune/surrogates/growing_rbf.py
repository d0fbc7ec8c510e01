"""A cubic RBF that follows a search, and can be rebuilt to the last bit from a few integers."""

from itertools import pairwise

from paretune.kernels.arrays import Floats
from paretune.kernels.rbf import CubicRBF


class GrowingRBF:
    """Its points only ever get more, while all their values may change at each step."""

    def __init__(self, sizes: list[int]) -> None:
        #: How many points it had after each step. Rounding depends on these, so a resume repeats them.
        self.sizes = sizes
        self._model: CubicRBF | None = None

    def fitted(self, points: Floats, values: Floats) -> CubicRBF:
        """Return the model of `points`, which begin with those of the last call, in O(n²) per new point."""
        if self.sizes[-1:] != [len(points)]:
            self.sizes.append(len(points))
        if self._model is None:
            self._model = CubicRBF(points[: self.sizes[0]], values[: self.sizes[0]], smooth=True)
        model = self._model
        for start, end in pairwise(self.sizes[self.sizes.index(len(model)) :]):
            model.add(points[start:end], values[start:end])
        model.set_y(values)
        return model
