from collections.abc import Iterable, Sequence
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["CODE", "FLOAT", "INTEGER", "NUMBER", "TEXT", "Sheet", "lines", "read_objects"]

# The kinds of cells, in rising order. An empty one is 0.
TEXT: int
NUMBER: int
CODE: int
# The kinds of JSON values. Any other is 0.
INTEGER: int
FLOAT: int

@final
class Sheet:
    def __new__(cls, pieces: Iterable[str], separator: str, skipped: int = 0) -> Self: ...
    @property
    def unclosed(self) -> int | None:
        """The row whose quote is never closed."""
    def row(self, row: int) -> tuple[list[str], list[bool]]:
        """Return a row's cells, and which of them are in quotes."""
    def quoted(self, column: int, rows: NDArray[np.int64]) -> NDArray[np.bool_]: ...
    def words(self, column: int, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Tell which cells are not empty, and do not start and end like a number."""
    def widths(self) -> NDArray[np.int64]:
        """Count each row's cells, up to the last that is not empty."""
    def equals(self, column: int, rows: NDArray[np.int64], text: str) -> NDArray[np.bool_]: ...
    def with_marks(self, column: int, rows: NDArray[np.int64], most: int) -> list[str]:
        """Return the first cells that hold a point or a comma."""
    def distinct(self, column: int, rows: NDArray[np.int64]) -> tuple[list[str], NDArray[np.int64]]:
        """Return the texts in the order of their first row, and each row's index among them."""
    def numbers(
        self, column: int, rows: NDArray[np.int64], decimal: str
    ) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """Return each cell's value, or NaN, and its kind."""
    def integers(self, column: int, rows: NDArray[np.int64]) -> NDArray[np.int64] | None:
        """Return None unless every cell is an integer."""

def read_objects(
    text: str, nested: Sequence[str], max_columns: int
) -> list[tuple[str, str, NDArray[np.uint8], NDArray[np.int64], list[str]]]: ...
def lines(
    columns: Sequence[NDArray[np.float64] | NDArray[np.int64] | list[str]],
    leads: Sequence[str],
    end: str,
    nan: str,
    infinity: str,
) -> str: ...
