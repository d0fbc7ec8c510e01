"""Interpolation with a cubic radial basis function and a linear tail."""

import warnings
from itertools import pairwise
from typing import Any

from numpy.typing import ArrayLike

from paretune._core import rbf as native
from paretune.arguments import flag
from paretune.kernels.arrays import Floats, as_floats

__all__ = ["CubicRBF"]

# Smoothing that moves the values by more than this share of their deviation is not slight.
MAX_SILENT_SMOOTHING = 1e-3


class CubicRBF:
    """The interpolant s(x) = Σ λᵢ ‖x − xᵢ‖³ + b·x + a of the values `y` at the rows of `x`.

    `x` is (n, d), or (n,) for one dimension. `y` is (n,), or (n, m) for several outputs, which share
    one factorisation. Repeated points get the mean of their values. A constant axis, collinear points
    and fewer than d + 1 points all fit: the tail is flat in the directions that the data leaves open.

    A few distant points cost the others no accuracy. Clusters that 64-bit floats cannot resolve are
    smoothed, with a `RuntimeWarning` if that is noticeable. `smooth=True` takes every tight cluster for
    noise, even one that holds most of the points, and does not warn.

    The tail is eliminated, and the positive definite rest is factored by Cholesky, in n³/3 flops and
    4n² bytes. More than `MAX_POINTS` distinct points raise `TooLargeError`.
    """

    MAX_POINTS = native.MAX_POINTS

    def __init__(self, x: ArrayLike, y: ArrayLike, *, smooth: bool = False) -> None:
        self._smooth = flag(smooth, "smooth")
        points, values = _as_matrix(as_floats(x, "x"), "x"), as_floats(y, "y")
        self._model = native.Model(points, _as_matrix(values, "y"), self._smooth)
        self._dimensions = points.shape[1]
        self._output_shape = values.shape[1:]
        # The number of rows after each call, with which unpickling repeats the same arithmetic.
        self._sizes = [len(points)]

    def predict(self, x: ArrayLike) -> Floats:
        """Return s at each row of `x`, as (k,) or (k, m) like `y`, in O(nd) a row."""
        return self._predict(x, False)[0]

    def predict_with_distance(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Return `predict(x)` and each row's distance to the nearest fitted point, from one pass."""
        return self._predict(x, True)

    def _predict(self, x: ArrayLike, with_distances: bool) -> tuple[Floats, Floats]:
        values, distances, smoothing = self._model.predict(self._as_points(x), with_distances)
        if smoothing > MAX_SILENT_SMOOTHING and not self._smooth:
            warnings.warn(
                "x spans too many scales for 64-bit floats, and the smoothed model misses y by "
                f"{smoothing:.1%} of its deviation; fit each cluster alone, put x on a log scale, "
                "or pass smooth=True",
                RuntimeWarning,
                stacklevel=3,
            )
        return values if self._output_shape else values.ravel(), distances

    def add(self, x: ArrayLike, y: ArrayLike) -> None:
        """Add one point or several, in O(n²) each. After an error or Ctrl-C the model is as it was."""
        points, values = self._as_points(x), as_floats(y, "y")
        if not len(points) and not values.size:
            return
        is_one_row = values.ndim < 2 and len(points) == 1
        self._model.add(points, values.reshape(1, -1) if is_one_row else _as_matrix(values, "y"))
        self._sizes.append(len(self) + len(points))

    def set_y(self, y: ArrayLike) -> None:
        """Replace the values of all points, in O(n²) an output. The number of outputs may change."""
        values = as_floats(y, "y")
        self._model.set_y(_as_matrix(values, "y"))
        self._output_shape = values.shape[1:]

    @property
    def x(self) -> Floats:
        """A copy of the points, in the order given."""
        return self._model.x()

    @property
    def y(self) -> Floats:
        """A copy of their values."""
        return self._model.y().reshape(-1, *self._output_shape)

    def __len__(self) -> int:
        return self._sizes[-1]

    def __repr__(self) -> str:
        return f"<CubicRBF of {len(self):,} points in {self._dimensions} dimensions>"

    def __getstate__(self) -> dict[str, Any]:
        return {"x": self.x, "y": self.y, "sizes": self._sizes, "smooth": self._smooth}

    def __setstate__(self, state: dict[str, Any]) -> None:
        x, y, sizes = state["x"], state["y"], state["sizes"]
        CubicRBF.__init__(self, x[: sizes[0]], y[: sizes[0]], smooth=state.get("smooth", True))
        for start, end in pairwise(sizes):
            self.add(x[start:end], y[start:end])

    def _as_points(self, x: ArrayLike) -> Floats:
        """Read a flat sequence as one point, or in one dimension as many."""
        points = as_floats(x, "x")
        if points.ndim >= 2:
            return _as_matrix(points, "x")
        if self._dimensions == 1 or not points.size:
            return points.reshape(-1, self._dimensions)
        return points.reshape(1, -1)


def _as_matrix(array: Floats, name: str) -> Floats:
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one row per point, not shape {array.shape}")
    return array if array.ndim == 2 else array.reshape(-1, 1)
