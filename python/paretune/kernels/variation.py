"""Children of parents in the unit cube, by crossover, differences and mutation."""

from collections.abc import Sequence

from paretune._core import evolution as native
from paretune.kernels.arrays import Floats, Mask

#: The number of operators. The first is simulated binary crossover.
OPERATORS = 6


def breed(
    parents: Floats,
    levels: Floats,
    is_choice: Mask,
    shares: Sequence[float],
    mutations: float,
    count: int,
    seed: int,
) -> Floats:
    """Return `count` children of `parents`, which stand in order of fitness, the best first.

    A row of either holds a gene per variable and one more column, where a child gets the number of its
    operator, from 1. `shares` are the operators' probabilities, and `mutations` is the mean number of genes
    of a child that mutate.
    """
    return native.breed(parents, levels, is_choice, shares, mutations, count, seed)
