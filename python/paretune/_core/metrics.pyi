from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["is_floats", "is_plain", "write_floats"]

def is_plain(result: object, required: tuple[str, ...]) -> bool: ...
def is_floats(report: object) -> bool: ...
def write_floats(columns: Mapping[str, NDArray[np.float64]], row: int, metrics: dict[str, Any]) -> bool: ...
