"""Users' tables, in memory or in files, as dicts of NumPy columns."""

from paretune.tables.export import write_table
from paretune.tables.files import read_table
from paretune.tables.memory import Columns as Columns
from paretune.tables.memory import as_columns as as_columns
from paretune.tables.states import has_result as has_result

__all__ = ["read_table", "write_table"]
