"""Each example's slope along a direction, gᵢ·d, from forward passes with the weights moved a little."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from paretune.control.devices import gathered
from paretune.control.features import root_mean_square
from paretune.control.losses import Closure, copy_gradients
from paretune.kernels.arrays import Floats

# The move aims to change the losses by this share of their spread. Less would drown in the rounding
# of bfloat16, and more would bend.
AIM = 0.1
AIM_TOLERANCE = 4.0
# It also aims at this many times the difference between two passes, which atomic additions on a GPU cause.
AIM_OVER_NOISE = 6.0
MOST_TRIES = 4
# Shares of the weights' length: the first move, and the longest.
FIRST_LENGTH = 1e-3
MOST_LENGTH = 0.05
# Two batches differ by √2 times the losses' spread. Rounding stays under a share of their size.
MOST_NOISE = 0.7
MOST_ROUNDING = 2.0**-6
NOT_REPEATED = (
    "the function that gives the losses returns other losses when it is called again. Draw and augment the "
    "batch outside it; only the global random generators of PyTorch, NumPy and Python are rewound"
)


class FiniteDifference:
    """Compares two forward passes on the same batch.

    `guess` is the rate that last moved the losses by their spread. Unless the passes are known to be
    repeatable, a third shows how much they differ by themselves.
    """

    def __init__(self, replay: Closure, guess: float | None, is_repeatable: bool) -> None:
        self._replay = replay
        self._guess = guess
        self.is_repeatable = is_repeatable

    def measure(self, directions: Mapping[Tensor, Tensor], reach: float) -> tuple[Floats, Floats]:
        """Return the losses and slopes of the examples of all processes, which so make the same passes."""
        copy_gradients(list(directions))
        # The step's own losses would not do: its pass may have changed buffers, as spectral norm does.
        losses = self._losses()
        noise = 0.0 if self.is_repeatable else self._noise(losses)
        aim = max(AIM * float(losses.std()), AIM_OVER_NOISE * noise)
        longest = MOST_LENGTH * reach
        rate = min(AIM * self._guess, longest) if self._guess else FIRST_LENGTH * reach
        for _ in range(MOST_TRIES):
            with _moved(directions, rate):
                changes = self._changes(losses)
            change = root_mean_square(changes)
            slopes = changes / rate
            # Equal losses give nothing to aim at, so any finite change serves.
            share = change / aim if aim else float(np.sign(change))
            if share < AIM_TOLERANCE and (share > 1 / AIM_TOLERANCE or rate == longest):
                break
            # The moved losses may be unchanged, or not finite.
            rate = min(rate / (max(share, 1e-3) if share < 1e3 else 1e3), longest)
        if change > noise > 0:
            slopes *= math.sqrt(max(1 - (noise / change) ** 2, 0.25))
        return losses, slopes

    def _losses(self) -> Floats:
        return np.concatenate(gathered(self._replay().detach().cpu().double().numpy()))

    def _changes(self, losses: Floats) -> Floats:
        again = self._losses()
        if again.shape != losses.shape:
            # A detector's number of proposals depends on its weights.
            return np.full_like(losses, np.nan)
        with np.errstate(invalid="ignore"):
            return losses - again

    def _noise(self, losses: Floats) -> float:
        noise = root_mean_square(self._changes(losses))
        most = max(MOST_NOISE * float(losses.std()), MOST_ROUNDING * root_mean_square(losses))
        if self._guess is None and not noise <= most:
            raise ValueError(NOT_REPEATED)
        self.is_repeatable = noise == 0
        return noise


@contextmanager
def _moved(directions: Mapping[Tensor, Tensor], rate: float) -> Iterator[None]:
    """Step the weights, then put back their exact values. Autocast's copies of them go stale both times."""
    weights = [tensor.detach() for tensor in directions]
    originals = [tensor.clone() for tensor in weights]
    try:
        torch._foreach_add_(weights, list(directions.values()), alpha=-rate)
        torch.clear_autocast_cache()
        yield
    finally:
        torch._foreach_copy_(weights, originals)
        torch.clear_autocast_cache()
