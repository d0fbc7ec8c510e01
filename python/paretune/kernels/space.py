"""Settings as rows of int64 cells: converting them, and finding them again. `space` builds on these.

- `Axis` describes one setting's values, and `Codec` converts rows between cells, unit codes and dicts.
- `Seen` is a hash set of rows, and `Positions` a hash map from each row of a table to its position.
- `Scaling` turns unit codes into plain points within bounds, for searches with no named settings.
- `INACTIVE` is the cell of a setting whose condition does not hold.
"""

from paretune._core.space import INACTIVE, Axis, Codec, Positions, Scaling, Seen

__all__ = ["INACTIVE", "Axis", "Codec", "Positions", "Scaling", "Seen"]
