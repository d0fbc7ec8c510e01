"""Checks and copies of one trial's dict of metrics. A loop in Python would cost as much as a whole `tell`.

- `is_plain(result, required)` tells whether a result is a dict of just these metrics, as floats and none NaN.
- `is_floats(report)` tells whether a report is a dict of floats by name.
- `write_floats(columns, row, metrics)` writes metrics into a row of their columns. It returns False at the
  first that is no float or has no column.
"""

from paretune._core.metrics import is_floats, is_plain, write_floats

__all__ = ["is_floats", "is_plain", "write_floats"]
