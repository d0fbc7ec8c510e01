"""Settings whose best value lies at the edge of their range, where a better one may lie beyond."""

from typing import Literal, NamedTuple

import numpy as np

from paretune.space import Cells, Choice, Float, Setting, Space, Weight
from paretune.space.listed import Listed

EDGE_SHARE = 0.1


class Edge(NamedTuple):
    setting: str
    side: Literal["low", "high"]
    value: object

    def __str__(self) -> str:
        shown = f"{self.value:.4g}" if isinstance(self.value, float) else repr(self.value)
        return f"{self.setting} = {shown} lies at the {self.side} end of its range"


def edges_of(space: Space, row: Cells) -> list[Edge]:
    """Return the ordered settings of a (1, d) row that are at an end value, or in the outer tenth."""
    unit = space.encode(row)[0]
    params = space.params(np.ascontiguousarray(row), 0)
    ends = space.unconditional().snap(np.array([[0.0], [1.0]]).repeat(len(space), axis=1))
    edges = []
    for index, (name, setting) in enumerate(space.settings.items()):
        # With two values, every choice is an end, and says nothing.
        if name in params and not isinstance(setting, Choice | Weight) and setting.size > 2:
            if unit[index] <= max(EDGE_SHARE, ends[0, index]):
                edges.append(Edge(name, "low", params[name]))
            elif unit[index] >= min(1 - EDGE_SHARE, ends[1, index]):
                edges.append(Edge(name, "high", params[name]))
    return edges


def open_edges_of(space: Space, row: Cells) -> list[Edge]:
    """Return the edges to warn of: those beyond which a range could sensibly go."""
    return [edge for edge in edges_of(space, row) if not _is_natural(space.settings[edge.setting], edge.side)]


def _is_natural(setting: Setting, side: str) -> bool:
    """Tell whether an end is that of the quantity itself: 0 for a rate, 1 for a count, or 1 for a share."""
    if side == "high":
        return isinstance(setting, Float) and not setting.log and 0 < setting.low < setting.high == 1
    low = setting.values[0] if isinstance(setting, Listed) else setting.arguments()["low"]
    return (type(low), low) in ((int, 0), (int, 1), (float, 0))
