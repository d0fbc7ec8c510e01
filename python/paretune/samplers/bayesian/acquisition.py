"""The hypervolume that a trial is expected to add, times its chance to meet the constraints."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.gp import HypervolumeImprovement
from paretune.kernels.hypervolume import undominated_boxes
from paretune.kernels.lbfgs import Lbfgs
from paretune.samplers.bayesian.posterior import Posterior

# Exact boxes number up to rows^(objectives // 2). Past this, random rays stand in for them.
MAX_BOXES = 40_000
RAYS = 32
# The gradient ascent ends when a step is predicted to gain less than this share.
ASCENT_TOLERANCE = 0.01
ASCENT_EVALUATIONS = 15
# The step of a finite difference, in unit codes.
DIFFERENCE_STEP = 1e-5


class ExpectedImprovement:
    """Counts improvement in the objectives' own units, whatever their warps, and none from luck.

    Args:
        std_scale: Multiplies the objectives' standard deviations. Below 1, the search explores less.
    """

    def __init__(self, posterior: Posterior, rng: "np.random.Generator", std_scale: float = 1.0) -> None:
        self._posterior = posterior
        self._std_scale = std_scale
        corners = np.array(_open_boxes(posterior.front, posterior.reference, rng))
        for column, process in enumerate(posterior.objectives):
            if process is not None:
                corners[:, :, column] = process.warp.forward(corners[:, :, column])
        factors = [None if process is None else process.warp.offset for process in posterior.objectives]
        self._improvement = HypervolumeImprovement(corners[0], corners[1], factors)

    def values(self, unit: Floats, known: Floats) -> Floats:
        """Return the logarithm for each candidate. `known` is as from `Posterior.known`."""
        rows = iter(known)
        predictions = []
        for process in self._posterior.objectives:
            if process is None:
                predictions.append((next(rows), np.zeros(len(unit))))
            else:
                means, stds = process.predict(unit, with_noise=False)
                predictions.append((means, self._std_scale * stds))
        return self._posterior.acquisition_values(self._improvement.expected(predictions), unit)

    def ascend(self, start: Floats, settings: Indices, lower: Floats, upper: Floats) -> Floats:
        """Move some active settings of one point uphill within bounds. Every objective needs a process."""
        # A block of queries costs little more than one, so the gradient comes from differences.
        points = np.tile(start, (len(settings) + 1, 1))
        steps = DIFFERENCE_STEP * np.eye(len(points), len(settings))
        no_formulas = np.empty((0, len(points)))

        def negated(codes: Floats) -> tuple[float, Floats]:
            points[:, settings] = codes + steps
            values = self.values(points, no_formulas)
            return -values[-1], (values[-1] - values[:-1]) / DIFFERENCE_STEP

        lbfgs = Lbfgs(lower, upper, 0.01, 0.2, ASCENT_TOLERANCE, ASCENT_EVALUATIONS)
        end = start.copy()
        end[settings] = lbfgs.minimize(negated, start[settings])[0]
        return end


def _open_boxes(front: Floats, reference: Floats, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """Return the lower and upper corners of boxes in which a result would improve the front."""
    if len(reference) == 1:
        return np.full((1, 1), -np.inf), front.min(axis=0, keepdims=True)
    if len(front) ** (len(reference) // 2) <= MAX_BOXES:
        return undominated_boxes(front, reference)
    # Each ray leaves from below the front, and ends where it first meets what the front dominates.
    origin = front.min(axis=0) - 0.1 * np.abs(reference)
    rays = (np.abs(rng.standard_normal((RAYS, len(reference)))) + 0.01) * (reference - origin + 1e-9)
    lengths = ((front[:, None] - origin) / rays).max(axis=2).min(axis=0)
    upper = np.minimum(origin + lengths[:, None] * rays, reference)
    return np.full_like(upper, -np.inf), upper
