from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["leads", "order", "places"]

_Floats: TypeAlias = NDArray[np.float64]

def places(objectives: _Floats, violations: _Floats | None) -> NDArray[np.int64]: ...
def order(
    objectives: _Floats, violations: _Floats | None, crowding: bool, wanted: int
) -> NDArray[np.int64]: ...
def leads(points: _Floats, old: int) -> _Floats: ...
