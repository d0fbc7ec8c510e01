"""What stands in for a journal when a study has no store."""

from contextlib import AbstractContextManager, nullcontext
from threading import RLock
from typing import Any

import numpy as np

from paretune.kernels.arrays import Indices


class NoJournal:
    """One lock is all that a study in memory needs. See `Journal` for what each method means."""

    has_failed = False
    has_other_starts = False
    dropped_starts = 0

    def __init__(self) -> None:
        self.lock = RLock()

    def transaction(self, *, keeps_changes: bool = True, starts: int = 0) -> AbstractContextManager[Any]:
        return self.lock

    def reporting(self, is_replayable: bool = False) -> AbstractContextManager[Any]:
        return self.lock

    def reading(self) -> AbstractContextManager[Any]:
        return self.lock

    def optimizing(self, workers: int, *, may_group: bool) -> AbstractContextManager[Any]:
        return nullcontext()

    def prepare_start(self) -> bool:
        return True

    def may_start(self) -> bool:
        return True

    def finds_more_work(self) -> bool | None:
        return False

    def held_by_others(self) -> Indices:
        return np.empty(0, dtype=np.int64)

    def close(self) -> None:
        pass
