"""The trials of a study, as columns, and the views of them that users see."""

from paretune.history.columns import COMPLETE, FAILED, RUNNING, STATE_NAMES, STOPPED, History
from paretune.history.goal import Goal
from paretune.history.views import Batch, DetachedTrial, Trial, Trials

__all__ = [
    "COMPLETE",
    "FAILED",
    "RUNNING",
    "STATE_NAMES",
    "STOPPED",
    "Batch",
    "DetachedTrial",
    "Goal",
    "History",
    "Trial",
    "Trials",
]
