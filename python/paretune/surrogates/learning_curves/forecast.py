"""The distribution of one metric at the end of each of some runs."""

from typing import NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.surrogates.learning_curves import network
from paretune.surrogates.learning_curves.features import AsinhWarp, features
from paretune.surrogates.learning_curves.grid import END, GridCurves

# The spread of an end that is known.
CERTAIN = 1e-12
# Warped values stay finite below this.
MAX_WARPED = 700.0


class Forecast(NamedTuple):
    """Each end is logistic once it is warped, with one spread below its median and another above."""

    warp: AsinhWarp
    #: In the metric's own units; infinite for a run that has diverged, and NaN where nothing was reported.
    medians: Floats
    below: Floats
    above: Floats

    @classmethod
    def of(cls, curves: GridCurves, rows: Indices) -> Self:
        warp, medians = AsinhWarp.of(curves), curves.values[rows, END]
        below, above = np.full((2, len(rows)), CERTAIN)
        is_open = (curves.reached[rows] < END) & np.isfinite(medians)
        if not is_open.any():
            return cls(warp, medians, below, above)
        if _is_cost(curves):
            medians[is_open] += _growth(curves, rows[is_open])
        else:
            warped, below[is_open], above[is_open] = network.predict(features(curves, warp, rows[is_open]))
            medians[is_open] = warp.backward(warped.clip(-MAX_WARPED, MAX_WARPED))
        return cls(warp, medians, below, above)

    def chance_below(self, bounds: Floats, *, or_equal: bool = False) -> Floats:
        """Return the chance that each run ends below each bound, as (runs, bounds)."""
        gaps = self.warp.forward(bounds) - self.warp.forward(self.medians)[:, None]
        gaps += (1e3 if or_equal else -1e3) * CERTAIN
        odds = np.exp(-gaps / np.where(gaps < 0, self.below[:, None], self.above[:, None]))
        return np.asarray(np.fmax(1 / (1 + odds), 0))


def _is_cost(curves: GridCurves) -> bool:
    """Tell whether training never improves the metric, as with a model's size or the time taken."""
    has_history = curves.progress[:, END] > curves.progress[:, 0]
    return bool(has_history.any() and not (curves.values[:, 1:] < curves.values[:, :-1]).any())


def _growth(curves: GridCurves, rows: Indices) -> Floats:
    """Return what each run has yet to add: as complete runs did, in proportion to its growth so far."""
    complete, points = (
        curves.values[curves.is_complete & np.isfinite(curves.values[:, END])],
        curves.reached[rows],
    )
    if not (complete[:, END] > complete[:, 0]).any():
        return np.zeros(len(rows))
    so_far = (complete[:, points] - complete[:, :1]).mean(axis=0)
    to_come = (complete[:, END:] - complete[:, points]).mean(axis=0)
    own = curves.values[rows, END] - curves.values[rows, 0]
    return np.asarray(to_come * np.where(so_far > 0, own / so_far, 1))
