from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["INACTIVE", "Axis", "Codec", "Positions", "Scaling", "Seen"]

INACTIVE: int

@final
class Axis:
    @staticmethod
    def real(low: float, high: float, log: bool) -> Axis: ...
    @staticmethod
    def stepped(
        first: float, step: float, divisor: float, high: float, last_index: int, log: bool
    ) -> Axis: ...
    @staticmethod
    def integer(low: int, step: int, last_index: int, log: bool) -> Axis: ...
    def rungs(self, count: int) -> NDArray[np.int64]: ...

@final
class Codec:
    def __new__(
        cls,
        axes: Sequence[Axis],
        labels: Sequence[tuple[str, tuple[Any, ...] | None]],
        conditions: Sequence[tuple[int, int, list[tuple[int, int]]]],
    ) -> Self: ...
    def decode(self, codes: NDArray[np.float64]) -> NDArray[np.int64]: ...
    def encode(self, cells: NDArray[np.int64]) -> NDArray[np.float64]: ...
    def apply_conditions(self, cells: NDArray[np.int64]) -> NDArray[np.int64]: ...
    def params(self, cells: NDArray[np.int64], row: int) -> dict[str, Any]: ...

@final
class Positions:
    def __new__(cls, cells: NDArray[np.int64]) -> Self: ...
    def find(self, cells: NDArray[np.int64]) -> NDArray[np.int64]: ...

@final
class Scaling:
    def __new__(
        cls,
        lower: NDArray[np.float64],
        upper: NDArray[np.float64],
        spans: NDArray[np.float64],
        is_integer: NDArray[np.bool_],
    ) -> Self: ...
    def points(self, codes: NDArray[np.float64]) -> NDArray[np.float64]: ...

@final
class Seen:
    def __new__(cls, width: int) -> Self: ...
    def insert_all(self, cells: NDArray[np.int64]) -> NDArray[np.bool_]: ...
    def find_new(self, cells: NDArray[np.int64]) -> NDArray[np.bool_]: ...
