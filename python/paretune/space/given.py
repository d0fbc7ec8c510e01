"""Settings that users supply, checked and turned into cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.arguments import suggestion
from paretune.kernels.arrays import Mask
from paretune.space.setting import INACTIVE, Cells, Column
from paretune.space.space import Space
from paretune.space.weights import WeightGroup

# People write a third as 0.333.
ROUNDED_SUM_TOLERANCE = 0.005


def cells_of_params(space: Space, params: Mapping[str, Any]) -> Cells:
    """Return one row for hand-picked settings. Those left out take the middle of their range."""
    if not isinstance(params, Mapping):
        raise TypeError(f"params must be a dict of settings, not {params!r}")
    for name in params:
        if name not in space.settings:
            raise ValueError(f"{name!r} is not a setting; {suggestion(name, space.names)}")
    row = space.middle.copy()
    for index, (name, setting) in enumerate(space.settings.items()):
        if name in params:
            try:
                row[0, index] = setting.cell(params[name])
            except ValueError as error:
                raise ValueError(f"setting {name!r}: {error}") from None
    if (is_outside := space.find_outside(row)[0]).any():
        name = space.names[is_outside.argmax()]
        raise ValueError(f"setting {name!r}: {params[name]!r} lies outside {space.settings[name]!r}")
    row = space.apply_conditions(row)
    for group in space.weights.values():
        _complete_weights(group, params, row)
    active = space.params(row, 0)
    for name in params:
        if name not in active:
            raise ValueError(f"setting {name!r} exists only when {space.settings[name].when}; leave it out")
    return row


def _complete_weights(group: WeightGroup, params: Mapping[str, Any], row: Cells) -> None:
    """Let the weights that were left out share the rest."""
    if np.isnan(weights := group.weights(row)).any():
        return
    given = np.where([name in params for name in group.names], weights, np.nan)
    weights = group.shared_out(np.ones(given.shape), given)
    if abs((total := weights.sum()) - 1) > ROUNDED_SUM_TOLERANCE:
        raise ValueError(f"the weights {', '.join(map(repr, group.names))} must sum to 1, not {total:g}")
    row[:, group.columns] = weights.view(np.int64)


def cells_of_columns(space: Space, columns: Mapping[str, Column], count: int) -> Cells:
    """Return the rows of a table. Entries of settings whose condition fails are ignored."""
    return find_cells(space, columns, needed=np.ones(count, dtype=bool))[0]


def find_cells(space: Space, columns: Mapping[str, Column], needed: Mask) -> tuple[Cells, Mask]:
    """Return the rows of a table, and which have every setting. The `needed` rows must."""
    cells = np.full((len(needed), len(space)), INACTIVE)
    for index, (name, setting) in enumerate(space.settings.items()):
        if name not in columns and not setting.when:
            raise ValueError(f"the table has no column for the setting {name!r}; {suggestion(name, columns)}")
        try:
            cells[:, index] = setting.cells(columns[name]) if name in columns else INACTIVE
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None
    is_blank = cells == INACTIVE
    cells = space.apply_conditions(np.where(is_blank, 0, cells))
    is_lacking = is_blank & (cells != INACTIVE)
    if len(lacking := np.argwhere(is_lacking & needed[:, None])):
        row, index = lacking[0]
        raise ValueError(f"row {row} of the table has no value for the setting {space.names[index]!r}")
    return cells, np.asarray(~is_lacking.any(axis=1))
