from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["breed", "take_from_both"]

_Floats: TypeAlias = NDArray[np.float64]

def breed(
    parents: _Floats,
    levels: _Floats,
    is_choice: NDArray[np.bool_],
    shares: Sequence[float],
    mutations: float,
    resets: float,
    count: int,
    seed: int,
) -> _Floats: ...
def take_from_both(first: _Floats, second: _Floats, chosen: NDArray[np.int64]) -> _Floats: ...
