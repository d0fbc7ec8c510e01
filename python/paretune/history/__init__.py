"""The trials of a study as columns, the events that change them, and the views of them that users see."""

from paretune.history.columns import (
    COMPLETE,
    DISCARDED,
    FAILED,
    PAUSED,
    RUNNING,
    STATE_NAMES,
    STOPPED,
    TrialColumns,
)
from paretune.history.cursor import Cursor
from paretune.history.goal import Goal
from paretune.history.history import History
from paretune.history.views import Batch, DetachedTrial, Trial, Trials

__all__ = [
    "COMPLETE",
    "DISCARDED",
    "FAILED",
    "PAUSED",
    "RUNNING",
    "STATE_NAMES",
    "STOPPED",
    "Batch",
    "Cursor",
    "DetachedTrial",
    "Goal",
    "History",
    "Trial",
    "TrialColumns",
    "Trials",
]
