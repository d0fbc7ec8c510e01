from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["breed"]

_Floats: TypeAlias = NDArray[np.float64]

def breed(
    parents: _Floats,
    levels: _Floats,
    is_choice: NDArray[np.bool_],
    shares: Sequence[float],
    mutations: float,
    count: int,
    seed: int,
) -> _Floats: ...
