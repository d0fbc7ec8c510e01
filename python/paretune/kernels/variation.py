"""Children of parents in the unit cube, by crossover, differences and mutation."""

from collections.abc import Sequence

from paretune._core import evolution as native
from paretune.kernels.arrays import Floats, Indices, Mask, as_floats

#: The number of operators. The first is simulated binary crossover.
OPERATORS = 6


def breed(
    parents: Floats,
    levels: Floats,
    is_choice: Mask,
    shares: Sequence[float],
    mutations: float,
    resets: float,
    count: int,
    seed: int,
) -> Floats:
    """Return `count` children of `parents`, which stand in order of fitness, the best first.

    A row of either holds a gene per variable and one more column, where a child gets the number of its
    operator, from 1. `shares` are the operators' probabilities, `mutations` is the mean number of genes of a
    child that mutate, and `resets` is the share of the children that have one gene drawn anew.
    """
    return native.breed(parents, levels, is_choice, shares, mutations, resets, count, seed)


def take_from_both(first: Floats, second: Floats, rows: Indices) -> Floats:
    """Return `np.concatenate([first, second])[rows]`, with one copy in place of two."""
    return native.take_from_both(as_floats(first, "first"), as_floats(second, "second"), rows)
