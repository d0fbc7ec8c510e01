"""A lookup table: the only settings that may be tried, and which of them are still open."""

from functools import cached_property

import numpy as np

from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.space import Positions
from paretune.space import Cells, Space
from paretune.surrogates.blas import one_blas_thread
from paretune.surrogates.embedding import UNIT_APART, Embedding

# The scan's squared distances are good to about this. So many rows that it cannot tell apart are measured.
SCAN_TOLERANCE = 1e-9
MAX_MEASURED = 1000


class Table:
    """Distinct rows of settings. With `allow_repeats`, all stay open."""

    def __init__(self, space: Space, cells: Cells, allow_repeats: bool) -> None:
        self._space, self._cells, self._allow_repeats = space, cells, allow_repeats
        self._positions = Positions(cells)
        self._is_open = np.ones(len(cells), dtype=bool)

    def open_rows(self) -> Cells:
        return self._cells[self._is_open]

    def sample(self, limit: int, rng: "np.random.Generator") -> Cells:
        """Return the open rows in order, or if there are more than `limit`, so many at random."""
        rows = np.flatnonzero(self._is_open)
        return self._cells[rows if len(rows) <= limit else chosen(rows, limit, False, rng)]

    def draw(self, count: int, rng: "np.random.Generator") -> Cells:
        """Return `count` open rows at random; fewer if no more are."""
        return self._cells[chosen(np.flatnonzero(self._is_open), count, self._allow_repeats, rng)]

    def close(self, cells: Cells) -> None:
        """Count as tried those of `cells` that are rows of the table."""
        rows = self._positions.find(cells)
        self._is_open[rows[rows >= 0]] = self._allow_repeats

    def claim_nearest(self, cells: Cells) -> Cells:
        """Close and return the nearest open row to each of `cells` in turn, for as long as there is one."""
        left = np.count_nonzero(self._is_open)
        rows = self._positions.find(cells if self._allow_repeats and left else cells[:left])
        for index, row in enumerate(rows.tolist()):
            if row < 0 or not self._is_open[row]:
                rows[index] = row = self._nearest(self._space.encode(cells[index : index + 1]))
            self._is_open[row] = self._allow_repeats
        return self._cells[rows]

    def _nearest(self, unit: Floats) -> int:
        space, (numbers, choices, norms) = self._space, self._columns
        with one_blas_thread():
            squares = -2 * np.nan_to_num(unit[0, ~space.is_choice], nan=0.5) @ numbers
        squares += norms
        for column, code in zip(choices, unit[0, space.is_choice], strict=True):
            # Each active choice adds a half to a point's squared length, so two equal ones cancel.
            squares -= column == code
        np.copyto(squares, np.inf, where=~self._is_open)
        close = np.flatnonzero(squares <= squares.min() + SCAN_TOLERANCE)[:MAX_MEASURED]
        if len(close) == 1:
            return int(close[0])
        points = Embedding(space, UNIT_APART)(np.concatenate([unit, space.encode(self._cells[close])]))
        return int(close[np.square(points[1:] - points[0]).sum(axis=1).argmin()])

    @cached_property
    def _columns(self) -> tuple[Floats, Floats, Floats]:
        """The codes of the numbers and of the choices, a row per setting, and each point's squared length."""
        unit, is_choice = self._space.encode(self._cells).T, self._space.is_choice
        numbers, choices = np.nan_to_num(unit[~is_choice], nan=0.5), np.ascontiguousarray(unit[is_choice])
        norms = np.einsum("ij,ij->j", numbers, numbers) + (~np.isnan(choices)).sum(axis=0) / 2
        return np.ascontiguousarray(numbers), choices, norms


def chosen(rows: Indices, count: int, allow_repeats: bool, rng: "np.random.Generator") -> Indices:
    """Return `count` of `rows` at random, or without repeats as many as there are."""
    if not len(rows):
        return rows
    size = count if allow_repeats else min(count, len(rows))
    return rows[rng.choice(len(rows), size, replace=allow_repeats)]
