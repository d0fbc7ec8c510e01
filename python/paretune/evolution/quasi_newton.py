"""The step of sequential quadratic programming, on a limited-memory BFGS model of the curvature."""

from typing import NamedTuple

import numpy as np

from paretune.kernels.arrays import Floats, Mask
from paretune.saved_state import Stateful

# The model remembers at most so many steps, and so many numbers in all.
MAX_STEPS = 60
MAX_VALUES = 1_000_000
# Relative to its diagonal, this makes the dual problem definite, and relaxes constraints that conflict.
RIDGE = 1e-12
# A step that leaves this share of the violation of the linearised constraints cannot meet them.
MAX_RESIDUAL = 1e-3
# Bounds join the quadratic program as they are broken, in so many rounds and up to so many rows.
BOUND_ROUNDS = 12
MAX_ROWS = 400


class InverseHessian(Stateful):
    """L-BFGS in the compact form of Byrd, Nocedal and Schnabel (1994), over a diagonal first guess."""

    saved = ("diagonal", "_factor", "_steps", "_changes", "_inverse")

    def __init__(self, diagonal: Floats) -> None:
        self.diagonal = diagonal
        self._factor = 1.0
        self._steps = np.empty((0, len(diagonal)))
        self._changes = np.empty((0, len(diagonal)))
        # The inverse of the upper triangle of steps @ changes.T.
        self._inverse = np.empty((0, 0))

    def times(self, rows: Floats) -> Floats:
        """Return the product with a vector, or with each of some rows."""
        steps, changes, inverse = self._steps, self._changes, self._inverse
        along = rows @ steps.T @ inverse.T
        rest = (rows - along @ changes) * (self._factor * self.diagonal)
        return np.asarray(rest + (along / inverse.diagonal() - rest @ changes.T) @ inverse @ steps)

    def update(self, step: Floats, change: Floats) -> None:
        """Learn that `step` changed the gradient by `change`. A pair without curvature is passed over."""
        curvature = float(step @ change)
        length = float(change * self.diagonal @ change)
        if not (0 < curvature < np.inf and 0 < length < np.inf):
            return
        self._factor = curvature / length
        first = int(len(self._steps) >= min(MAX_STEPS, MAX_VALUES // len(step)))
        steps, kept = self._steps[first:], self._inverse[first:, first:]
        self._inverse = np.zeros((len(kept) + 1, len(kept) + 1))
        self._inverse[:-1, :-1] = kept
        self._inverse[:-1, -1] = kept @ (steps @ change) / -curvature
        self._inverse[-1, -1] = 1 / curvature
        self._steps = np.concatenate([steps, step[None]])
        self._changes = np.concatenate([self._changes[first:], change[None]])


class Step(NamedTuple):
    direction: Floats
    #: The Lagrange multiplier of each constraint.
    multipliers: Floats
    #: The model's Hessian times `direction`.
    curvature: Floats
    #: Whether the step meets the linearised constraints. If not, it comes as close as it can.
    is_consistent: bool


def free_variables(x: Floats, gradient: Floats) -> Mask:
    """Tell which variables the gradient does not press against a bound."""
    return np.asarray(np.where(gradient > 0, x > 0, x < 1))


def descent_step(model: InverseHessian, x: Floats, gradient: Floats) -> Step:
    """Return the quasi-Newton step in the free variables. The caller clips it to the unit cube."""
    is_free = free_variables(x, gradient)
    pull = -gradient * is_free
    return Step(model.times(pull) * is_free, np.empty(0), pull, True)


def constrained_step(
    model: InverseHessian, x: Floats, gradient: Floats, constraints: Floats, jacobian: Floats
) -> Step:
    """Return the step that minimises the model within the unit cube and the linearised constraints."""
    norms = np.linalg.norm(jacobian, axis=1)
    # No step in the cube reaches a constraint that is further away than its diagonal.
    distances = np.where(norms > 0, constraints / norms, -np.inf)
    near = np.argsort(-distances, kind="stable")[: min((distances > -np.sqrt(len(x))).sum(), MAX_ROWS)]
    rows, excesses = jacobian[near] / norms[near, None], distances[near]
    newton = -model.times(gradient)
    is_held = np.zeros((2, len(x)), dtype=bool)
    is_new = np.array([x <= 0, x >= 1]) & (len(x) + len(rows) <= MAX_ROWS)
    for _ in range(BOUND_ROUNDS):
        is_held |= is_new
        sides, variables = np.nonzero(is_new)
        bounds = np.zeros((len(sides), len(x)))
        bounds[np.arange(len(sides)), variables] = 2 * sides - 1
        rows = np.concatenate([rows, bounds])
        excesses = np.append(excesses, np.where(sides, x[variables] - 1, -x[variables]))
        images = model.times(rows)
        duals = _nonnegative_minimum(images @ rows.T, excesses + rows @ newton)
        direction = newton - duals @ images
        is_new = np.array([x + direction < 0, x + direction > 1]) & ~is_held
        if not is_new.any() or len(rows) + is_new.sum() > MAX_ROWS:
            break
    multipliers = np.zeros(len(constraints))
    multipliers[near] = duals[: len(near)] / norms[near]
    residual = (excesses + rows @ direction).max(initial=0)
    is_consistent = residual <= MAX_RESIDUAL * excesses.max(initial=0) + np.sqrt(RIDGE)
    return Step(direction, multipliers, -gradient - duals @ rows, bool(is_consistent))


def _nonnegative_minimum(matrix: Floats, target: Floats) -> Floats:
    """Return the v >= 0 that minimises v' matrix v / 2 - target' v."""
    if not (target > 0).any():
        return np.zeros(len(target))
    from scipy.optimize import nnls

    scales = 1 / np.sqrt(matrix.diagonal())
    factor = np.linalg.cholesky(matrix * scales * scales[:, None] + RIDGE * np.eye(len(target)))
    scaled = np.linalg.solve(factor, target * scales)
    size = np.abs(scaled).max()
    return np.asarray(nnls(factor.T, scaled / size, maxiter=30 * len(target))[0] * scales * size)
