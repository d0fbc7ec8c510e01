from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

__all__ = ["is_float_array"]

def is_float_array(values: object) -> TypeGuard[NDArray[np.float64]]: ...
