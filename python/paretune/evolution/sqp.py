"""A local search for smooth problems: sequential quadratic programming on finite differences.

Without constraints it is L-BFGS. It moves the continuous variables only, and gives up after three
evaluations where the results are noisy or come in steps.
"""

from enum import IntEnum

import numpy as np

from paretune.evolution.members import Members
from paretune.evolution.quasi_newton import InverseHessian, constrained_step, descent_step, free_variables
from paretune.evolution.task import Task
from paretune.kernels.arrays import Floats
from paretune.saved_state import Stateful
from paretune.surrogates.blas import one_blas_thread

# Two steps of this length must change the results alike, to within this share.
PROBE_STEP = 1e-6
PROBE_TOLERANCE = 0.1
# The relative rounding error that a result is assumed to have.
ROUNDING = 1e-14
# A forward difference balances rounding against curvature, within these limits.
FORWARD_STEPS = (1e-11, 1e-8)
# A central difference spans this share of the last step, within these limits.
CENTRAL_SHARE = 1e-5
CENTRAL_STEPS = (1e-10, 1e-4)
# After a line search has failed, the span shrinks by this factor.
REFINEMENT = 0.003
# Forward differences are too coarse once the search takes steps this short.
MIN_FORWARD_MOVE = 1e-7
MIN_MOVE = 1e-13
# The first step moves no variable further than this.
FIRST_MOVE = 0.5
# A step aims this far inside a constraint, so that the end of the search is strictly feasible.
MARGIN = 1e-11
# A line search shrinks or grows its step by this factor, and has so many rounds.
LINE_FACTOR = 4.0
LINE_ROUNDS = 6
# A search ends if, at its recent pace, it would need more iterations than this to pass the record.
PATIENCE = 200
PACE_MEMORY = 0.7
# A result counts as lost after this many others per worker have come in since it was asked for.
LOST_AFTER = 100
# The largest batch of differences, in genes.
MAX_BATCH_GENES = 2_000_000


class Stage(IntEnum):
    IDLE = 0
    PROBE = 1
    GRADIENT = 2
    LINE = 3


class SQP(Stateful):
    """One descent at a time. Each stage asks for some points, and the next begins when all are told.

    A row of genes is a point and a serial number. A row of values is the loss and the constraints.
    """

    _STAGE = ("_stage", "_serial", "_drawn", "_drawn_at", "_told", "_values", "_points", "_offsets")
    _DESCENT = ("_point", "_value", "_model", "_slopes", "_is_central", "_move", "_pace")
    _STEP = ("_step", "_curvature", "_multipliers", "_penalties", "_is_consistent")
    _LINE = ("_lengths", "_merits", "_best", "_rounds")
    saved = ("record", "iterations", *_STAGE, *_DESCENT, *_STEP, *_LINE)

    def __init__(self, task: Task) -> None:
        self._task = task
        self._free = np.flatnonzero(task.variables.is_continuous)
        self.width = len(task.variables) + 1
        #: The loss that a descent must be on course to pass.
        self.record = np.inf
        #: The steps that the latest descent has taken.
        self.iterations = 0
        self._stage: int = Stage.IDLE
        # The serial number of the stage's first point, and how many of its points are drawn and told.
        self._serial = self._drawn = self._told = 0
        self._values = np.empty((0, 1))
        self._drawn_at = 0
        # A stage's points are rows of free variables or, for a gradient, offsets along each axis.
        self._points = self._offsets = np.empty((0, 0))
        self._point = self._value = np.empty(0)
        self._model = InverseHessian(np.empty(0))
        # A column of derivatives for each value.
        self._slopes = np.empty((0, 0))
        self._step = self._curvature = self._multipliers = self._penalties = np.empty(0)
        self._is_consistent = True
        # The line search: the multiples of the step tried, their merits, and the best point with its values.
        self._lengths = self._merits = self._best = np.empty(0)
        self._rounds = 0
        self._is_central = False
        self._move = self._pace = np.inf

    @property
    def is_idle(self) -> bool:
        return self._stage == Stage.IDLE

    @property
    def _is_constrained(self) -> bool:
        return len(self._value) > 1

    @property
    def batch_size(self) -> int:
        """How many points can be drawn now. It is 0 while the search waits for results."""
        plan = self._task.plan
        if self._drawn == len(self._values) > 0 and plan.spent - self._drawn_at > LOST_AFTER * plan.workers:
            self._go_on()
        return min(len(self._values) - self._drawn, max(MAX_BATCH_GENES // self.width, 1))

    def begin(self, point: Floats, value: Floats | None = None) -> None:
        """Start a descent at `point`, whose row of values may be known."""
        self._point = point
        self._value = np.empty(0) if value is None else value
        self.iterations = 0
        self._move = self._pace = np.inf
        self._is_central = False
        self._slopes = np.empty((0, 0))
        x = point[self._free]
        inward = np.copysign(self._task.rng.uniform(0.2, 1, len(x)), 0.5 - x)
        self._request(Stage.PROBE, x + PROBE_STEP * np.arange(value is not None, 3)[:, None] * inward)

    def draw(self, count: int) -> Floats:
        """Return the next `count` points of the stage, which must be at most `batch_size`."""
        numbers = np.arange(self._drawn, self._drawn + count)
        self._drawn += count
        self._drawn_at = self._task.plan.spent
        genes = np.empty((count, self.width))
        genes[:, :-1] = self._point
        genes[:, -1] = self._serial + numbers
        if self._stage == Stage.GRADIENT:
            genes[np.arange(count), self._free[numbers % len(self._free)]] += self._offsets.ravel()[numbers]
        else:
            genes[:, self._free] = self._points[numbers]
        return genes

    def learn(self, members: Members) -> None:
        """Take in results. Those of earlier stages are passed over."""
        numbers = members.genes[:, -1].astype(np.int64) - self._serial
        values = np.concatenate([members.losses, members.constraints], axis=1)
        is_current = (numbers >= 0) & (numbers < self._drawn)
        if not self._told:
            self._values = np.full((len(self._values), values.shape[1]), np.nan)
        if values.shape[1] == self._values.shape[1]:
            self._values[numbers[is_current]] = values[is_current]
        self._told += int(np.count_nonzero(is_current))
        if self._told >= len(self._values):
            self._go_on()

    def _go_on(self) -> None:
        """End the stage. Points whose results have not come count as failed."""
        stages = {Stage.PROBE: self._probed, Stage.GRADIENT: self._differenced, Stage.LINE: self._searched}
        if self.is_idle or not self._told or len(self._value) not in (0, self._values.shape[1]):
            self.stop()
            return
        with np.errstate(all="ignore"):
            stages[Stage(self._stage)]()

    def _request(self, stage: Stage, points: Floats, count: int | None = None) -> None:
        self._stage = stage
        self._serial += len(self._values)
        self._points = points.clip(0, 1)
        self._values = np.full((len(points) if count is None else count, 1), np.nan)
        self._drawn = self._told = 0

    def stop(self) -> None:
        """End the descent."""
        self._request(Stage.IDLE, np.empty((0, 0)))

    def _probed(self) -> None:
        start, first, second = np.vstack([self._value, self._values]) if len(self._value) else self._values
        change, bend = np.abs(first - start), np.abs(second - 2 * first + start)
        rounding = ROUNDING * np.abs(start)
        if (bend <= PROBE_TOLERANCE * change + rounding).all() and (change > rounding).any():
            self._value = start
            self._penalties = self._multipliers = np.zeros(len(start) - 1)
            self._request_gradient()
        else:
            self.stop()

    def _request_gradient(self) -> None:
        x = self._point[self._free]
        # The first gradient is central too, since that also gives the curvature along each axis.
        if self._is_central or not (self.iterations or self._is_constrained):
            step = self._central_step()
            inward = np.copysign(step, 0.5 - x)
            offsets = np.array([inward, np.where(np.minimum(x, 1 - x) < step, 2, -1) * inward])
        else:
            steps = FORWARD_STEPS[1]
            if not self._is_constrained:
                steps = np.sqrt(ROUNDING * abs(self._value[0]) * self._model.diagonal).clip(*FORWARD_STEPS)
            offsets = np.copysign(steps, 0.5 - x)[None]
        self._offsets = (x + offsets) - x
        self._request(Stage.GRADIENT, np.empty((0, 0)), offsets.size)

    def _central_step(self) -> float:
        return min(max(CENTRAL_SHARE * self._move, CENTRAL_STEPS[0]), CENTRAL_STEPS[1])

    def _differenced(self) -> None:
        offsets = self._offsets[:, :, None]
        quotients = (self._values - self._value).reshape(*self._offsets.shape, -1) / offsets
        # An axis along which the objective fails, or a variable that is inactive, stays where it is.
        quotients[~np.isfinite(quotients)] = 0
        slopes, bends = quotients[0], np.zeros_like(quotients[0])
        if len(offsets) == 2:
            bends = (quotients[0] - quotients[1]) / (offsets[0] - offsets[1])
            slopes = slopes - offsets[0] * bends
        with one_blas_thread():
            if not self.iterations:
                self._model = InverseHessian(self._first_diagonal(slopes[:, 0], 2 * bends[:, 0]))
            elif len(self._step):
                self._learn_curvature(slopes)
            self._slopes = slopes
            self._begin_line()

    def _first_diagonal(self, gradient: Floats, curvatures: Floats) -> Floats:
        sizes = np.maximum(np.abs(curvatures), np.abs(gradient) / FIRST_MOVE)
        largest = sizes.max() or 1.0
        return np.asarray(1 / sizes.clip(min=largest if self._is_constrained else 1e-8 * largest))

    def _learn_curvature(self, slopes: Floats) -> None:
        step, change = self._step, (slopes - self._slopes) @ np.append(1, self._multipliers)
        if not self._is_constrained:
            self._model.update(
                step, change * (free_variables(self._point[self._free], slopes[:, 0]) | (step != 0))
            )
        elif self._is_consistent:
            # A Lagrangian need not be convex, so its curvature is mixed with the model's (Powell, 1978).
            expected, found = step @ self._curvature, step @ change
            share = 1.0 if found >= 0.2 * expected else 0.8 * expected / (expected - found)
            self._model.update(step, share * change + (1 - share) * self._curvature)

    def _solve(self, constraints: Floats) -> bool:
        """Find the step from the present point, and tell whether there is one."""
        x, gradient, jacobian = self._point[self._free], self._slopes[:, 0], self._slopes[:, 1:].T
        try:
            if self._is_constrained:
                tightened = constraints + MARGIN * np.linalg.norm(jacobian, axis=1)
                step = constrained_step(self._model, x, gradient, tightened, jacobian)
            else:
                step = descent_step(self._model, x, gradient)
        except (ValueError, RuntimeError):
            return False
        self._step, self._multipliers, self._curvature, self._is_consistent = step
        return bool(MIN_MOVE < np.abs(self._step).max() < np.inf)

    def _begin_line(self) -> None:
        if not self._solve(self._value[1:]):
            self.stop()
            return
        if self._is_consistent:
            needed = 2 * self._multipliers
            self._penalties = np.maximum(needed, (self._penalties + needed) / 2)
        self._rounds = 0
        self._lengths = np.zeros(1)
        self._merits = self._merit(self._value[None])
        self._best = np.empty(0)
        self._try([1.0])

    def _merit(self, values: Floats) -> Floats:
        """Return the loss plus penalties or, while no step can meet the constraints, their violation."""
        excesses = np.maximum(values[:, 1:], 0)
        if self._is_consistent:
            merits = values[:, 0] + excesses @ self._penalties
        else:
            norms = np.linalg.norm(self._slopes[:, 1:], axis=0)
            merits = np.square(excesses / np.where(norms > 0, norms, np.inf)).sum(axis=1)
        return np.where(np.isfinite(values).all(axis=1), np.fmin(merits, np.inf), np.inf)

    def _try(self, lengths: list[float]) -> None:
        self._rounds += 1
        self._lengths = np.append(self._lengths, lengths)
        self._request(Stage.LINE, self._point[self._free] + np.array(lengths)[:, None] * self._step)

    def _searched(self) -> None:
        merits = self._merit(self._values)
        if merits[row := int(merits.argmin())] < self._merits.min():
            self._best = np.append(self._points[row], self._values[row])
        self._merits = np.append(self._merits, merits)
        if self._rounds < LINE_ROUNDS and (self._correct_step() or self._try_better_length()):
            return
        if len(self._best):
            self._advance()
        elif self._is_central and self._central_step() == CENTRAL_STEPS[0]:
            self.stop()
        else:
            # The gradient may have been too coarse.
            self._move = self._central_step() * (REFINEMENT if self._is_central else 1) / CENTRAL_SHARE
            self._is_central = True
            self._step = np.empty(0)
            self._request_gradient()

    def _correct_step(self) -> bool:
        """Where a whole step failed on curved constraints, allow for the curvature that it has shown."""
        if self._rounds > 1 or len(self._best) or not (self._values[0, 1:] > 0).any():
            return False
        first = self._step, self._multipliers, self._curvature, self._is_consistent
        with one_blas_thread():
            is_solved = self._solve(self._values[0, 1:] - self._step @ self._slopes[:, 1:])
        corrected = self._step
        self._step, self._multipliers, self._curvature, self._is_consistent = first
        if is_solved:
            self._try([1.0])
            self._points = (self._point[self._free] + corrected)[None].clip(0, 1)
        return is_solved

    def _try_better_length(self) -> bool:
        lengths, merits = self._lengths, self._merits
        best = int(merits.argmin())
        if self._is_constrained:
            if not best:
                self._try([lengths[-1] / LINE_FACTOR ** (1 + self._rounds // 4)])
            return not best
        # The parabola through the start, with its slope, and the best or else the shortest step.
        row = best or len(lengths) - 1
        length, slope = lengths[row], self._step @ self._slopes[:, 0]
        bend = merits[row] - merits[0] - slope * length
        factor = -slope * length / (2 * bend) if bend > 0 else np.inf
        if not best:
            self._try([length * min(max(factor, LINE_FACTOR**-3), 0.5)])
            return True
        factor = min(factor, LINE_FACTOR**2)
        moved = (self._point[self._free] + length * factor * self._step).clip(0, 1)
        if best < len(lengths) - 1 or 0.9 < factor < 1.1 or (moved == self._points[0]).all():
            return False
        if self._rounds > 1 and 0.5 < factor < 2:
            return False
        self._try([length * factor])
        return True

    def _advance(self) -> None:
        x, self._value = np.split(self._best, [len(self._free)])
        self._step = x - self._point[self._free]
        self._curvature = self._curvature * self._lengths[self._merits.argmin()]
        self._point = self._point.copy()
        self._point[self._free] = x
        self.iterations += 1
        self._move = float(np.abs(self._step).max())
        self._is_central = self._is_central or self._move < MIN_FORWARD_MOVE
        merit = self._merits.min()
        gain = self._merits[0] - merit
        self._pace = gain if self.iterations == 1 else max(gain, PACE_MEMORY * self._pace)
        goal = self.record if self._is_consistent else 0.0
        is_hopeless = merit - PATIENCE * self._pace > goal
        if is_hopeless or gain <= ROUNDING * abs(merit) or self._move < MIN_MOVE:
            self.stop()
        else:
            self._request_gradient()
