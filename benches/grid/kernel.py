"""What the grid needs to know about a kernel and its peers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from benches.shapes import RUN_LENGTH, SHAPES

#: Small inputs come in enough copies to hold this many points, more than a branch predictor remembers.
ROTATED_POINTS = 10_000


class Cell(NamedTuple):
    """One kind of input: `n` points of `m` objectives."""

    shape: str
    m: int
    n: int

    def exists(self) -> bool:
        """Tell whether the shape comes in this size. Recorded runs are short, and have few objectives."""
        return not self.shape.endswith("-run") or (self.n <= RUN_LENGTH and self.m <= 10)

    def draw(self) -> list[np.ndarray]:
        """Return the cell's inputs, the same on every run."""
        random = np.random.default_rng([self.m, self.n])
        return [SHAPES[self.shape](random, self.n, self.m) for _ in range(max(ROTATED_POINTS // self.n, 1))]


@dataclass(frozen=True)
class Peer:
    """Another library's way to the same result. `run` takes what the kernel's `prepare` returns."""

    name: str
    run: Callable[[Any], Any]
    covers: Callable[[Cell], bool] = lambda cell: True


@dataclass(frozen=True)
class Kernel:
    """One of our functions. List the usually fastest peer first: it sets the others' time limit."""

    name: str
    run: Callable[[Any], Any]
    peers: Sequence[Peer]
    #: Whether our result and a peer's, in that order, are the same.
    agree: Callable[[Any, Any], bool] = np.array_equal
    #: Turns the points into the one argument of every `run`. It is not timed.
    prepare: Callable[[np.ndarray], Any] = lambda points: points
    covers: Callable[[Cell], bool] = lambda cell: True
