"""A whole space, and the forms that a trial's settings take.

| Form | What it is |
|---|---|
| params | a dict of the active settings' values, for users |
| cells | an int64 per setting: the exact truth, which histories hold |
| unit | a float in [0, 1] per setting, NaN where it is inactive: what samplers search |
| matrix | a float per setting with its value, for vectorised objectives |
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretune.errors import TooLargeError
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.space import Codec
from paretune.space.conditions import accepted_ranges, parents_first
from paretune.space.listed import Choice, Listed
from paretune.space.numeric import Float
from paretune.space.setting import INACTIVE, Cells, Column, Setting
from paretune.space.weights import weight_groups

MAX_SETTINGS = 10_000


class Space:
    """Named settings, checked and ready to convert between forms."""

    def __init__(self, settings: Mapping[str, Setting]) -> None:
        _check(settings)
        self.settings = dict(settings)
        self.names = list(settings)
        #: How many values each setting has; infinite for a continuous one.
        self.levels: Floats = np.array([float(setting.size) for setting in settings.values()])
        self.is_choice = np.array([isinstance(setting, Choice) for setting in settings.values()])
        self.positions = {name: index for index, name in enumerate(settings)}
        #: The settings' positions, each after those that its condition names.
        self.order = [self.positions[name] for name in parents_first(settings)]
        self.weights = weight_groups(settings)
        self._codec = Codec(
            [setting.axis() for setting in settings.values()],
            [
                (name, setting.known if isinstance(setting, Listed) else None)
                for name, setting in settings.items()
            ],
            [condition for child in self.order for condition in self._conditions_of(child)],
        )
        #: `params(cells, row)` returns one row as a dict.
        self.params: Callable[[Cells, int], dict[str, Any]] = self._codec.params
        listed = (setting.known for setting in settings.values() if isinstance(setting, Listed))
        if any(type(value) in (list, dict) for values in listed for value in values):
            # An objective that appends to its list of layers must not change the space, and past trials.
            self.params = lambda cells, row: _copied(self._codec.params(cells, row))

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Space({self.settings!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Space, (self.settings,)

    def unconditional(self) -> "Space":
        """Return the same settings, all of them always active."""
        return Space({name: setting.replace(when=None) for name, setting in self.settings.items()})

    @cached_property
    def middle(self) -> Cells:
        """One row with every setting, active or not, at the middle of its range."""
        return self.unconditional().decode(np.full((1, len(self)), 0.5))

    def decode(self, unit: Floats) -> Cells:
        """Return the settings at unit codes. Codes outside [0, 1] are clipped, and NaN means the middle."""
        cells = self._codec.decode(unit := np.ascontiguousarray(unit, dtype=np.float64))
        for group in self.weights.values():
            group.decode(unit, cells)
        return cells

    def encode(self, cells: Cells) -> Floats:
        """Return unit codes: NaN for an inactive setting, outside [0, 1] for a value outside its range."""
        unit = self._codec.encode(np.ascontiguousarray(cells))
        for group in self.weights.values():
            group.encode(cells, unit)
        return unit

    def snap(self, unit: Floats) -> Floats:
        """Return the codes of the settings that `unit` stands for."""
        return self.encode(self.decode(unit))

    def contains(self, cells: Cells) -> NDArray[np.bool_]:
        """Tell which rows have every value within its range."""
        return np.asarray(~self.find_outside(cells).any(axis=1))

    def find_outside(self, cells: Cells) -> NDArray[np.bool_]:
        """Tell which cells lie outside their range."""
        return np.abs(self.encode(cells) - 0.5) > 0.5

    def apply_conditions(self, cells: Cells) -> Cells:
        """Return a copy with the settings whose condition fails made inactive."""
        return self._codec.apply_conditions(np.ascontiguousarray(cells))

    def columns(self, cells: Cells) -> dict[str, Column]:
        """Return each setting's values as a fresh array."""
        by_setting = zip(self.settings.items(), cells.T.copy(), strict=True)
        # One look for inactive cells serves all the floats, which then need no work of their own.
        is_full = not (cells == INACTIVE).any()
        return {
            name: column.view(np.float64) if is_full and type(setting) is Float else setting.column(column)
            for (name, setting), column in by_setting
        }

    def matrix(self, cells: Cells) -> Floats:
        """Return the values as a fresh array of floats, NaN where a setting is inactive.

        A list of values that are not all numbers gives positions in that list.
        """
        matrix = cells.view(np.float64).copy()
        if len(others := self.non_floats):
            matrix[:, others] = cells[:, others]
        for index, numbers in self._listed_numbers:
            matrix[:, index] = numbers.take(cells[:, index], mode="clip")
        if cells.min(initial=0) == INACTIVE:
            matrix[cells == INACTIVE] = np.nan
        return matrix

    @cached_property
    def non_floats(self) -> Indices:
        """The positions of the settings whose cells are not the bits of a float."""
        return np.flatnonzero([not isinstance(setting, Float) for setting in self.settings.values()])

    @cached_property
    def _listed_numbers(self) -> list[tuple[int, Floats]]:
        return [
            (index, np.array(setting.known, dtype=np.float64))
            for index, setting in enumerate(self.settings.values())
            if isinstance(setting, Listed) and setting.holds_numbers
        ]

    def enumerate(self, limit: int) -> Cells | None:
        """Return every distinct row of cells, or None if there are more than `limit`."""
        rows = np.full((1, len(self)), INACTIVE)
        for index in self.order:
            setting = self.settings[self.names[index]]
            rows[:, index] = 0
            rows = self.apply_conditions(rows)
            is_active = rows[:, index] != INACTIVE
            if not is_active.any():
                continue
            if len(rows) + int(is_active.sum()) * (setting.size - 1) > limit:
                return None
            branches = np.repeat(rows[is_active], int(setting.size), axis=0)
            branches[:, index] = np.resize(setting.axis().rungs(int(setting.size)), len(branches))
            rows = np.concatenate([rows[~is_active], branches])
        return rows

    def _conditions_of(self, child: int) -> list[tuple[int, int, list[tuple[int, int]]]]:
        name = self.names[child]
        conditions = []
        for parent, wanted in self.settings[name].when.items():
            try:
                conditions.append(
                    (child, self.positions[parent], accepted_ranges(self.settings[parent], wanted))
                )
            except ValueError as error:
                raise ValueError(f"the condition of {name!r} on {parent!r} is wrong: {error}") from None
        return conditions


def _copied(value: Any) -> Any:
    """Copy plain lists and dicts, at any depth, and share all other objects."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if type(value) is list else value


def _check(settings: object) -> None:
    if not isinstance(settings, Mapping):
        raise TypeError(f"space must be a dict such as {{'x': Float(0, 1)}}, not {settings!r}")
    if not settings:
        raise ValueError("space is empty; give it at least one setting")
    if len(settings) > MAX_SETTINGS:
        raise TooLargeError(f"space has {len(settings):,} settings; the limit is {MAX_SETTINGS:,}")
    for name, setting in settings.items():
        if not isinstance(name, str) or not name:
            raise TypeError(f"the names in a space must be text, not {name!r}")
        if not isinstance(setting, Setting):
            raise TypeError(
                f"space[{name!r}] must be a Float, Int, Ordinal, Choice or Weight, not {setting!r}"
            )
