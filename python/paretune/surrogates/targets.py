"""From raw losses to values that a smooth model can fit."""

from typing import NamedTuple, Self

import numpy as np

from paretune.kernels.arrays import Floats

# A loss this many times further from the best than the next lower one is a blow-up, not a slope.
OUTLIER_GAP = 100.0
# Differences and their squares stay finite below this.
LARGEST = 1e150
# A gap below this share of the values' range counts as none, since a warp would overflow in dividing by it.
NEGLIGIBLE_SHARE = 1e-100
#: The least number whose reciprocal is safely finite.
SMALLEST = 1e-300


def clip_outliers(losses: Floats) -> Floats:
    """Return (n, m) losses as finite values, column by column.

    NaN (a failed trial), infinity and blow-ups become the worst ordinary value, and -inf the best.
    """
    result = np.empty(losses.shape)
    for index, column in enumerate(losses.T):
        best, worst = ordinary_range(column)
        result[:, index] = np.maximum(np.fmin(column, worst), best)
    return result


def ordinary_range(losses: Floats) -> tuple[float, float]:
    """Return the lowest finite loss, and the highest one that is no blow-up."""
    finite = np.sort(losses[np.abs(losses) < LARGEST])
    if not len(finite):
        return 0.0, 0.0
    # Only the upper half is searched: a converging search leaves wide gaps between its best values.
    middle = (len(finite) - 1) // 2 if len(finite) > 4 else len(finite) - 1
    gaps = finite[middle:] - finite[0]
    is_below_jump = (gaps[1:] > OUTLIER_GAP * gaps[:-1]) & (gaps[:-1] > 0)
    last = middle + int(is_below_jump.argmax()) if is_below_jump.any() else -1
    return finite.item(0), finite.item(last)


class Warp(NamedTuple):
    """y → log(1 + (y − best) / offset), which spreads the good losses and draws in a tail of bad ones."""

    best: float
    offset: float

    @classmethod
    def of(cls, losses: Floats, share: float) -> Self:
        """Set the offset to `share` of the way from the best clipped loss to the median; less warps more."""
        ordered = np.sort(losses)
        best = ordered.item(0)
        span = ordered.item(-1) - best
        offset = share * (ordered.item(len(ordered) // 2) - best or span or 1.0)
        return cls(best, max(offset, NEGLIGIBLE_SHARE * span, SMALLEST))

    def forward(self, losses: Floats) -> Floats:
        """Warp losses. The best becomes 0, and those an offset or more below it -inf."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.log1p(np.maximum((losses - self.best) / self.offset, -1.0))

    def backward(self, warped: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.best + self.offset * np.expm1(warped)
