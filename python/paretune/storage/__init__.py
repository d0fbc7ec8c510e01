"""Studies that outlive their process: an append-only log of records in SQLite or PostgreSQL."""

from paretune.storage.catalog import delete_study, rename_study
from paretune.storage.journal import Journal as Journal
from paretune.storage.location import Storage as Storage
from paretune.storage.opening import study_names

__all__ = ["delete_study", "rename_study", "study_names"]
