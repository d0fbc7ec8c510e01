from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["minimize"]

_Floats: TypeAlias = NDArray[np.float64]

def minimize(
    function: Callable[[_Floats], tuple[float, _Floats]], start: _Floats, options: object
) -> tuple[_Floats, float]: ...
