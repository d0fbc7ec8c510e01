"""Tables as text. `tables` decides what the cells mean.

- `Sheet` finds the cells of delimited text, and converts a column at a time. A cell is `TEXT`, a `NUMBER`, or
  a `CODE`: a number that may rather be a label, such as 007.
- `lines` writes columns as rows of CSV or JSON.
"""

from paretune._core.table import CODE, NUMBER, TEXT, Sheet, lines

__all__ = ["CODE", "NUMBER", "TEXT", "Sheet", "lines"]
