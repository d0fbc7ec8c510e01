"""Cells that were written under one space, in the terms of another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from paretune.space import INACTIVE, Cells, Space
from paretune.space.listed import Listed


class Translation:
    """`fills` has the values of settings that were added after the cells were written."""

    def __init__(self, written: Space, target: Space, fills: Mapping[str, Any]) -> None:
        settings = dict(target.settings)
        self._copied: list[tuple[int, int, Cells | None]] = []
        self._filled: dict[int, int] = {}
        for index, (name, setting) in enumerate(settings.items()):
            source = written.settings.get(name)
            indices = None
            if isinstance(setting, Listed):
                values = (
                    source.known if isinstance(source, Listed) else [fills[name]] if name in fills else []
                )
                if len((wider := setting.with_retired(values)).known) > len(setting.known):
                    settings[name] = wider
                indices = np.array([wider.cell(value) for value in values])
            if source is not None:
                self._copied.append((index, written.positions[name], indices))
            elif name in fills:
                self._filled[index] = settings[name].cell(fills[name])
        is_widened = any(settings[name] is not setting for name, setting in target.settings.items())
        #: `target`, or a copy that also knows the listed values which only the written cells have.
        self.space = Space(settings) if is_widened else target
        self._is_identity = written.names == target.names and all(
            indices is None or (indices == np.arange(len(indices))).all() for _, _, indices in self._copied
        )

    def __call__(self, written: Cells) -> Cells:
        if self._is_identity:
            return written
        cells = np.full((len(written), len(self.space)), INACTIVE)
        for index, source, indices in self._copied:
            column = written[:, source]
            cells[:, index] = (
                column if indices is None else np.where(column < 0, column, indices[column.clip(0)])
            )
        if self._filled:
            filled = list(self._filled)
            cells[:, filled] = list(self._filled.values())
            cells[:, filled] = self.space.apply_conditions(cells)[:, filled]
        return cells
