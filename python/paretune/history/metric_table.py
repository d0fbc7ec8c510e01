"""Metrics by row: a column for each common number, and a dict for all else."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paretune.history.growth import grown, items_of
from paretune.kernels.arrays import Floats, Indices, Mask
from paretune.space import Column

Row: TypeAlias = dict[str, Any]

# A NaN with a payload of its own marks a metric that a row lacks, unlike one that was given as NaN.
_ABSENT_BITS = 0x7FF8_0000_0000_AB5E
ABSENT = float(np.int64(_ABSENT_BITS).view(np.float64))
# A metric gets a column once one row in so many has it. Names that differ in each row thus cost no more.
COLUMN_RARITY = 16


def is_present(values: Floats) -> Mask:
    return np.asarray(values.view(np.int64) != _ABSENT_BITS)


class MetricRows(NamedTuple):
    """The metrics of some rows."""

    #: Floats, or `ABSENT`.
    columns: Mapping[str, Floats]
    #: Any other values, by position among the rows.
    extras: Mapping[int, Row]

    @staticmethod
    def of_columns(columns: Mapping[str, Column]) -> "MetricRows":
        """Take float64 columns as they are, and the entries of any other that are not None."""
        extras: dict[int, Row] = {}
        for name, column in columns.items():
            for position, value in enumerate(column.tolist() if column.dtype != np.float64 else ()):
                if value is not None:
                    extras.setdefault(position, {})[name] = value
        return MetricRows({name: own for name, own in columns.items() if own.dtype == np.float64}, extras)

    @staticmethod
    def of_rows(rows: Iterable[Row]) -> "MetricRows":
        return MetricRows({}, dict(enumerate(rows)))

    def where(self, is_kept: Mask) -> "MetricRows":
        positions = np.cumsum(is_kept) - 1
        return MetricRows(
            {name: column[is_kept] for name, column in self.columns.items()},
            {positions.item(old): row for old, row in self.extras.items() if is_kept[old]},
        )


class MetricTable(Mapping[str, Floats]):
    """Maps each metric that some row has as a number to its column, which has spare room at the end."""

    def __init__(self, required: Iterable[str]) -> None:
        #: The common metrics.
        self.columns: dict[str, Floats] = {}
        #: By row: what is no number, and the numbers that have no column.
        self.extras: dict[int, Row] = {}
        self._required = set(required)
        #: The columns again, as views that are quicker for single items.
        self.views: dict[str, Any] = {}
        self._rare: dict[str, set[int]] = {}
        self._capacity = 0

    def __getitem__(self, name: str) -> Floats:
        if name in self.columns:
            return self.columns[name]
        rows = list(self._rare[name])
        column = np.full(self._capacity, ABSENT)
        column[rows] = [self.extras[row][name] for row in rows]
        return column

    def __contains__(self, name: object) -> bool:
        return name in self.columns or name in self._rare

    def __iter__(self) -> Iterator[str]:
        return iter([*self.columns, *self._rare])

    def __len__(self) -> int:
        return len(self.columns) + len(self._rare)

    def row(self, row: int) -> Row:
        """Return one row as a new dict."""
        numbers = {
            name: value
            for name, items in self.views.items()
            if (value := items[row]) == value or is_present(self.columns[name][row : row + 1])[0]
        }
        return numbers | self.extras[row] if row in self.extras else numbers

    def numbers(self, name: str, rows: Indices) -> Floats:
        """Return one metric of some rows; NaN where they lack it."""
        return self[name][rows] if name in self else np.full(len(rows), np.nan)

    def take(self, rows: Indices) -> MetricRows:
        columns = {name: column[rows] for name, column in self.columns.items()}
        listed = enumerate(rows.tolist() if self.extras else ())
        return MetricRows(
            {name: column for name, column in columns.items() if is_present(column).any()},
            {position: dict(self.extras[row]) for position, row in listed if row in self.extras},
        )

    def write_row(self, row: int, metrics: Mapping[str, Any]) -> None:
        """Fill a row that lacks these metrics. Numbers must be floats."""
        items = self.views
        for name, value in metrics.items():
            if type(value) is float and (name in items or self._takes_column(name, 1, row)):
                items[name][row] = value
            else:
                self._write_extra(row, name, value)

    def write(self, rows: Indices, metrics: MetricRows) -> None:
        """Like `write_row`, for many."""
        for name, values in metrics.columns.items():
            if name not in self.columns:
                present = np.flatnonzero(is_present(values))
                if not (len(present) and self._takes_column(name, len(present), int(rows.max()))):
                    for row, value in zip(rows[present].tolist(), values[present].tolist(), strict=True):
                        self._write_extra(row, name, value)
                    continue
            self.columns[name][rows] = values
        for position, extras in metrics.extras.items():
            self.write_row(rows.item(position), extras)

    def clear(self, rows: Indices) -> None:
        for column in self.columns.values():
            column[rows] = ABSENT
        for row in self.extras.keys() & set(rows.tolist()):
            for name in self.extras.pop(row).keys() & self._rare.keys():
                self._rare[name].discard(row)

    def require(self, names: Iterable[str]) -> None:
        """Keep these metrics in columns, however few rows have them."""
        self._required = set(names)
        for name in self._required & self._rare.keys():
            self._add_column(name)

    def grow(self, capacity: int) -> None:
        columns = {name: grown(column, capacity, ABSENT) for name, column in self.columns.items()}
        items = {name: items_of(column) for name, column in columns.items()}
        self.columns = columns
        self.views = items
        self._capacity = capacity

    def _write_extra(self, row: int, name: str, value: Any) -> None:
        self.extras.setdefault(row, {})[name] = value
        if type(value) is float:
            self._rare.setdefault(name, set()).add(row)

    def _takes_column(self, name: str, new_values: int, last_row: int) -> bool:
        """Give a metric its column if it has become common, and tell whether it has."""
        values = new_values + len(self._rare.get(name, ()))
        if name not in self._required and values * COLUMN_RARITY <= last_row:
            return False
        self._add_column(name)
        return True

    def _add_column(self, name: str) -> None:
        column = self[name] if name in self._rare else np.full(self._capacity, ABSENT)
        self.columns[name], self.views[name] = column, items_of(column)
        for row in self._rare.pop(name, ()):
            del self.extras[row][name]
            if not self.extras[row]:
                del self.extras[row]
