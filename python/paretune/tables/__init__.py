"""Users' tables, in memory or in files, as dicts of NumPy columns."""

from paretune.tables.export import write_table
from paretune.tables.files import read_table
from paretune.tables.memory import Columns, as_columns
from paretune.tables.states import has_result

__all__ = ["Columns", "as_columns", "has_result", "read_table", "write_table"]
