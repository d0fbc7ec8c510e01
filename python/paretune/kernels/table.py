"""Tables as text. `tables` decides what the cells mean.

- `Sheet` finds the cells of delimited text, and converts a column at a time. A cell is `TEXT`, a `NUMBER`, or
  a `CODE`: a number that may rather be a label, such as 007.
- `read_objects(text, nested, max_columns)` turns rows of JSON objects into columns. Each comes as the key of
  its parent object, its own key, each cell's kind and 64 bits, and the JSON texts that the bits index where
  the kind is neither `INTEGER` nor `FLOAT`.
- `lines` writes columns as rows of CSV or JSON.
"""

from paretune._core.table import CODE, FLOAT, INTEGER, NUMBER, TEXT, Sheet, lines, read_objects

__all__ = ["CODE", "FLOAT", "INTEGER", "NUMBER", "TEXT", "Sheet", "lines", "read_objects"]
