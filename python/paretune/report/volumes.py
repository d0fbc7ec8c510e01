"""The hypervolume after each trial, within a bounded effort."""

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.hypervolume import hypervolume_history
from paretune.report.view import View, spread
from paretune.results.reference import default_reference

# By the number of objectives, the largest front whose exact history takes about a second.
EXACT_FRONT = {2: np.inf, 3: np.inf, 4: 3_000, 5: 600, 6: 200, 7: 80, 8: 40}
MAX_TRIALS = 12_000
PROBES = 8_192
BLOCK = 128


def reference_of(view: View) -> Floats:
    """Return the study's own default reference, as losses."""
    return default_reference(view.goal.losses(view.results.metrics, view.results.eligible))


def volume_history(view: View, reference: Floats) -> tuple[Indices, Floats]:
    """Return trials within the limits, and the hypervolume up to each."""
    results = view.results
    rows = results.eligible
    width = len(reference)
    if width > 2 and len(rows) > MAX_TRIALS:
        # Early trials change the front most often, so they are kept more densely.
        early = rows[np.geomspace(1, len(rows), MAX_TRIALS // 2).astype(np.int64) - 1]
        rows = np.union1d(early, spread(results.front, MAX_TRIALS // 2))
        view.omit(f"The hypervolume is that of {len(rows):,} of the {view.noun}s, and so a lower bound.")
    losses = view.goal.losses(results.metrics, rows)
    if np.isneginf(losses).any():
        # One infinitely good value would make every later volume infinite.
        finite_best = losses.min(axis=0, where=np.isfinite(losses), initial=np.inf)
        losses = np.maximum(losses, np.minimum(finite_best, reference - 1e-9 * np.abs(reference)))
        view.omit("In the hypervolume, an infinitely good value counts as the best finite one.")
    if _front_stays_within(losses, EXACT_FRONT.get(width, 10)):
        return rows, hypervolume_history(losses, reference)
    view.omit(f"The hypervolume is estimated from {PROBES:,} random points.")
    return rows, _estimated_history(losses, reference)


def _front_stays_within(losses: Floats, limit: float) -> bool:
    """Tell whether the front is small after every row. The last one says nothing: a late row may empty it."""
    if len(losses) <= limit:
        return True
    front = losses[:0].T
    for row in losses[:, :, None]:
        if not (front <= row).all(axis=0).any():
            front = np.hstack([front[:, (front < row).any(axis=0)], row])
            if front.shape[1] > limit:
                return False
    return True


def _estimated_history(losses: Floats, reference: Floats) -> Floats:
    """Scatter probes in the box below the reference, and count each for the first row that dominates it."""
    low = np.minimum(losses.min(axis=0), reference)
    probes = (low + np.random.default_rng(0).random((PROBES, len(low))) * (reference - low)).T
    gains = np.zeros(len(losses))
    for start in range(0, len(losses), BLOCK):
        block = losses[start : start + BLOCK]
        covers = np.ones((len(block), probes.shape[1]), dtype=bool)
        for column, coordinates in zip(block.T, probes, strict=True):
            covers &= column[:, None] <= coordinates
        is_covered = covers.any(axis=0)
        gains[start : start + BLOCK] = np.bincount(covers[:, is_covered].argmax(axis=0), minlength=len(block))
        probes = probes.compress(~is_covered, axis=1)
    return np.asarray(gains.cumsum() / PROBES * (reference - low).prod())
