"""Users' tables, in memory or in files, as dicts of NumPy columns."""

from paretune.tables.memory import Columns, as_columns

__all__ = ["Columns", "as_columns"]
