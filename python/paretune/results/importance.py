"""How much of an objective's variation each setting explains.

Regression trees are grown on random halves of the trials, and each split is credited with what it explains
in the other half. A setting that only fits noise thus gets nothing, whether it has two values or thousands,
and one that matters only together with another is still found. The objective is taken by rank, so that one
diverged run does not decide everything.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paretune.kernels.arrays import Floats, Indices, Mask

MIN_TRIALS = 12
MAX_TRIALS = 2_000
MAX_CELLS = 60_000
TREES = 32
MAX_DEPTH = 6
MIN_LEAF = 2
BINS = 16


def rows_to_use(settings: int) -> int:
    """Return how many trials are enough, with so many settings."""
    return min(MAX_TRIALS, max(MAX_CELLS // settings, MIN_TRIALS))


def importance_shares(settings: Sequence[Floats], is_ordered: Mask, objectives: Sequence[Floats]) -> Floats:
    """Return a row per objective, with the share of its variation that each setting explains.

    Args:
        settings: Each setting's numbers, or codes of its values. NaN stands for an inactive setting.
        is_ordered: For each setting, whether the order of its numbers has meaning.
        objectives: Each objective's values, for the same trials.
    """
    rng = np.random.default_rng(0)
    bins = np.column_stack([_bins(*pair, rng) for pair in zip(settings, is_ordered, strict=True)])
    return np.array([_shares(bins, is_ordered, _ranks(values), rng) for values in objectives])


def _ranks(values: Floats) -> Floats:
    """Return ranks within (0, 1), the same for equal values."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(values))


def _bins(values: Floats, is_ordered: bool, rng: "np.random.Generator") -> Indices:
    positions = values.copy()
    is_absent = np.isnan(positions)
    # Were absence a value of its own, a conditional setting would take the credit of the one it depends on.
    positions[is_absent] = 0 if is_absent.all() else rng.choice(positions[~is_absent], int(is_absent.sum()))
    _, codes, counts = np.unique(positions, return_inverse=True, return_counts=True)
    if len(counts) <= BINS:
        return codes
    if is_ordered:
        return (_ranks(positions) * BINS).astype(np.int64)
    return np.argsort(np.argsort(-counts, kind="stable")).clip(max=BINS - 1)[codes]


def _shares(bins: Indices, is_ordered: Mask, target: Floats, rng: "np.random.Generator") -> Floats:
    if target.min() == target.max():
        return np.zeros(len(is_ordered))
    halves = (rng.permutation(len(target)) % 2 == 0 for _ in range(TREES))
    credit = np.mean([_tree_credit(bins, is_ordered, target, half) for half in halves], axis=0)
    shares = credit.clip(0) / target.var()
    return np.asarray(shares / max(shares.sum(), 1))


def _tree_credit(bins: Indices, is_ordered: Mask, target: Floats, is_fitted: Mask) -> Floats:
    """Grow a tree a level at a time, and return the held-out variance that each setting's splits explain."""
    count, width = bins.shape
    credit = np.zeros(width)
    nodes = np.zeros(count, dtype=np.int64)
    is_held = ~is_fitted
    slots = bins[is_fitted] + BINS * np.arange(width)
    fitted = target[is_fitted]
    residuals = target - fitted.mean()
    for depth in range(min(MAX_DEPTH, int(np.log2(len(fitted) / MIN_LEAF)) + 1)):
        keys = (slots + nodes[is_fitted, None] * width * BINS).ravel()
        shape = (2**depth, width, BINS)
        sizes = _left_totals(keys, None, shape, is_ordered)
        sums = _left_totals(keys, residuals[is_fitted].repeat(width), shape, is_ordered)
        rest = np.bincount(nodes[is_fitted], minlength=2**depth)[:, None, None] - sizes
        # A node's residuals add up to 0, so the right side's sum is minus the left's.
        left = sums / sizes.clip(1)
        right = -sums / rest.clip(1)
        gains = np.where(np.minimum(sizes, rest) >= MIN_LEAF, sums * (left - right), 0)
        setting, cut = np.divmod(gains.reshape(2**depth, -1).argmax(axis=1)[nodes], BINS)
        own = bins[np.arange(count), setting]
        split = (nodes, setting, cut)
        goes_left = np.where(is_ordered[setting], own <= cut, own == cut) | (gains[split] == 0)
        step = np.where(goes_left, left[split], right[split]) * (gains[split] > 0)
        credit += np.bincount(setting[is_held], (step * residuals)[is_held], width)
        residuals = residuals - step
        nodes = 2 * nodes + goes_left
    return np.asarray(credit / is_held.sum())


def _left_totals(
    keys: Indices, weights: Floats | None, shape: tuple[int, int, int], is_ordered: Mask
) -> NDArray[np.float64]:
    """Sum what each possible split sends left: the bins up to its own, or for a choice that bin alone."""
    totals = np.bincount(keys, weights, int(np.prod(shape))).reshape(shape)
    return np.where(is_ordered[:, None], totals.cumsum(axis=2), totals)
