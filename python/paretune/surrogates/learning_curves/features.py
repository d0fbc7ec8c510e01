"""What the network is told about a run: its curve, and how it compares with the study's other runs.

No feature changes when the metric is shifted or scaled.
"""

from typing import NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.surrogates.learning_curves.grid import END, GridCurves

# The latest so many runs set the scale, and say what is usual at a point.
RECENT = 64
# The complete runs that serve as examples: the best and the latest.
BEST_EXAMPLES = 8
LATEST_EXAMPLES = 16
# How many points back a curve is read.
LAGS = np.array([0, 1, 2, 3, 6, 9])
# Of the median gap to the best. The warp is linear within this, and logarithmic beyond.
SCALE_SHARE = 0.1
FARTHEST = 7.0


class AsinhWarp(NamedTuple):
    """y → asinh((y − centre) / scale), which resolves the values near the best and draws in the others."""

    centre: float
    scale: float

    @classmethod
    def of(cls, curves: GridCurves) -> Self:
        latest = curves.values[:, END]
        ends = latest[curves.is_complete & np.isfinite(latest)]
        if not len(ends):
            ends = latest[-RECENT:][np.isfinite(latest[-RECENT:])]
        centre = ends.min() if len(ends) else 0.0
        # Runs that all tie leave only their curves, or the value itself, to give a scale.
        for values in (latest[-RECENT:], curves.values[-RECENT:].ravel()):
            gaps = np.abs(values - centre)
            if len(gaps := np.sort(gaps[(gaps > 0) & (gaps < np.inf)])):
                return cls(centre, max(SCALE_SHARE * gaps[(len(gaps) - 1) // 2], 1e-300))
        return cls(centre, abs(centre) or 1.0)

    def scaled(self, values: Floats) -> Floats:
        return ((values - self.centre) / self.scale).clip(-np.sinh(FARTHEST), np.sinh(FARTHEST))

    def forward(self, values: Floats) -> Floats:
        return np.arcsinh((values - self.centre) / self.scale)

    def backward(self, warped: Floats) -> Floats:
        return np.asarray(self.centre + self.scale * np.sinh(warped))


def features(curves: GridCurves, warp: AsinhWarp, rows: Indices) -> Floats:
    """Return a row of features for each of some unfinished runs. The first is its latest warped value."""
    points = (curves.reached[rows, None] - LAGS).clip(min=0)
    scaled = warp.scaled(curves.values[rows[:, None], points])
    columns = [
        *_of_own_curve(curves, warp, rows, points, scaled),
        *_of_recent_runs(curves, warp, points[:, 0], np.arcsinh(scaled[:, 0])),
        *_of_complete_runs(curves, warp, rows, points, scaled),
    ]
    table = np.empty((len(columns), len(rows)))
    for line, column in zip(table, columns, strict=True):
        line[:] = column
    return table.T


def _of_own_curve(
    curves: GridCurves, warp: AsinhWarp, rows: Indices, points: Indices, scaled: Floats
) -> list[Floats | float]:
    warped, progress = np.arcsinh(scaled), curves.progress[rows[:, None], points].clip(1 / 64, 2)
    spans = np.log(progress[:, :1] / progress)
    gains = scaled - scaled[:, :1]
    slope = gains[:, 3] / np.maximum(spans[:, 3], 0.1)
    doublings = -np.log2(progress[:, 0]).clip(max=0)
    # Each doubling of the steps is taken to gain this share of what the one before did.
    ratio = (gains[:, 3] / np.maximum(gains[:, 4] - gains[:, 3], 1e-9)).clip(0.1, 0.95)
    whole = warp.scaled(curves.values[rows])
    rises = np.diff(whole).clip(min=0)
    return [
        warped[:, 0],
        *(warped[:, 1:] - warped[:, :1]).T,
        *np.arcsinh(gains[:, [1, 3, 4]]).T,
        *spans[:, [1, 3, 4, 5]].T,
        doublings / 2,
        progress[:, 0],
        np.arcsinh(scaled[:, 0] - slope * doublings * np.log(2)),
        np.arcsinh(scaled[:, 0] - gains[:, 3] * ratio * (1 - ratio**doublings) / (1 - ratio)),
        ratio,
        warped[:, 0] - np.arcsinh(whole.min(axis=1)),
        np.arcsinh(rises.sum(axis=1)),
        float(curves.lengths_vary),
    ]


def _of_recent_runs(curves: GridCurves, warp: AsinhWarp, point: Indices, own: Floats) -> list[Floats | float]:
    warped, reached = np.arcsinh(warp.scaled(curves.values[-RECENT:])), curves.reached[-RECENT:]
    has_reached = reached[:, None] >= np.arange(END + 1)
    ordered = np.sort(np.where(has_reached, warped, FARTHEST), axis=0)
    counts = has_reached.sum(axis=0).clip(min=1)[point]
    rises = (np.diff(warped) > 0).sum() / max(np.count_nonzero(np.diff(warped)), 1)
    return [
        (ordered[:, point] < own).sum(axis=0) / counts,
        *(ordered[(share * (counts - 1)).astype(int), point] for share in (0, 0.25, 0.5, 0.9)),
        np.log(counts) / 2,
        np.log(len(warped)) / 2,
        np.median(warped[:, 0]),
        rises,
    ]


def _of_complete_runs(
    curves: GridCurves, warp: AsinhWarp, rows: Indices, points: Indices, scaled: Floats
) -> list[Floats | float]:
    """Say how the complete runs went on from the same point: the best, all, and those that are most alike."""
    complete = np.flatnonzero(curves.is_complete)
    if not len(complete):
        return [0.0] * 28
    order = np.argsort(curves.values[complete, END], kind="stable")
    examples = complete[
        order[(np.arange(len(order)) < BEST_EXAMPLES) | (order >= len(order) - LATEST_EXAMPLES)]
    ]
    their_scaled = warp.scaled(curves.values[examples])
    theirs = np.arcsinh(their_scaled)
    # These have the shape (examples, rows).
    here, ends = theirs[:, points[:, 0]], theirs[:, END:]
    shifted = np.arcsinh(scaled[:, 0] + their_scaled[:, END:] - their_scaled[:, points[:, 0]])
    differences = np.arcsinh(scaled) - theirs[:, points]
    curve_distances = (differences[..., [0, 1, 3, 4]] ** 2).mean(axis=2)
    unit = curves.unit
    setting_distances = ((unit[examples, None] - unit[rows]) ** 2).mean(axis=2)

    def averages(weights: Floats) -> list[Floats]:
        weights = weights / weights.sum(axis=0)
        parts = (ends, shifted, differences[..., 0], differences[..., 3], ends**2)
        end, *others, square = ((weights * part).sum(axis=0) for part in parts)
        return [end, *others, np.sqrt((square - end**2).clip(min=0))]

    return [
        1.0,
        np.log(len(examples)) / 2,
        here[0],
        shifted[0],
        *differences[0][:, [1, 3, 4]].T,
        np.sqrt(setting_distances[0]),
        theirs[0, END] - theirs[0].min(),
        (theirs[:, END] - theirs.min(axis=1)).mean(),
        np.sqrt(curve_distances.min(axis=0)),
        4 * np.sqrt(setting_distances.min(axis=0)),
        shifted.std(axis=0),
        *averages(np.ones_like(here)),
        *averages((curve_distances + 0.02) ** -1.5),
        *averages((setting_distances + 0.005) ** -2 / (curve_distances + 0.2)),
    ]
