"""Users' tables, in memory or in files, as dicts of NumPy columns."""

from paretune.tables.export import write_table
from paretune.tables.files import has_result, read_table
from paretune.tables.memory import Columns, as_columns

__all__ = ["Columns", "as_columns", "has_result", "read_table", "write_table"]
