from collections.abc import Sequence
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["Acquisition", "Model", "Process"]

_Floats: TypeAlias = NDArray[np.float64]

@final
class Model:
    def __new__(cls, choices: Sequence[int], beliefs: _Floats, shared_deviation: float) -> Self: ...
    def fit(self, points: _Floats, values: _Floats, start: _Floats, evaluations: int) -> Process: ...

@final
class Process:
    @property
    def parameters(self) -> _Floats: ...
    @property
    def misfit(self) -> float: ...
    def believing(self, points: _Floats) -> Process: ...
    def forecast(self, points: _Floats) -> tuple[_Floats, _Floats]: ...
    def warp(self, values: _Floats) -> _Floats: ...
    def unwarp(self, warped: _Floats) -> _Floats: ...

@final
class Acquisition:
    def __new__(
        cls,
        objectives: Sequence[Process | None],
        lower: _Floats,
        upper: _Floats,
        limits: Sequence[tuple[Process, float, bool]],
        daring: float,
    ) -> Self: ...
    def scores(self, points: _Floats, known: _Floats) -> _Floats: ...
    def climb(self, starts: _Floats, lowest: _Floats, highest: _Floats, evaluations: int) -> _Floats: ...
