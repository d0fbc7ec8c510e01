from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["epsilon_additive", "epsilon_multiplicative", "igd", "igd_plus"]

_Floats: TypeAlias = NDArray[np.float64]

def igd(points: _Floats, reference: _Floats) -> float: ...
def igd_plus(points: _Floats, reference: _Floats) -> float: ...
def epsilon_additive(points: _Floats, reference: _Floats) -> float: ...
def epsilon_multiplicative(points: _Floats, reference: _Floats, is_maximized: Sequence[bool]) -> float: ...
