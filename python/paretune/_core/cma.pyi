from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["Search"]

_Floats: TypeAlias = NDArray[np.float64]

@final
class Search:
    floor: _Floats
    def __new__(
        cls,
        mean: _Floats,
        spread: _Floats,
        floor: _Floats,
        lower: _Floats,
        upper: _Floats,
        population: int,
        seed: int,
        is_diagonal: bool,
    ) -> Self: ...
    @staticmethod
    def from_state(state: dict[str, _Floats]) -> Search: ...
    def state(self) -> dict[str, _Floats]: ...
    def ask(self, count: int) -> _Floats: ...
    def tell(self, x: _Floats, objectives: _Floats, violations: _Floats | None) -> None: ...
    @property
    def population(self) -> int: ...
    @property
    def is_diagonal(self) -> bool: ...
    @property
    def generation(self) -> int: ...
    @property
    def stop_reason(self) -> str | None: ...
    @property
    def mean(self) -> _Floats: ...
    @property
    def spread(self) -> _Floats: ...
    @property
    def covariance(self) -> _Floats: ...
