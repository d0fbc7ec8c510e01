"""Studies that outlive their process: an append-only log of records in SQLite or PostgreSQL."""

from paretune.storage.catalog import delete_study, rename_study
from paretune.storage.journal import Journal
from paretune.storage.location import Storage
from paretune.storage.opening import Opened, load_journal, open_journal, study_names

__all__ = [
    "Journal",
    "Opened",
    "Storage",
    "delete_study",
    "load_journal",
    "open_journal",
    "rename_study",
    "study_names",
]
