"""What becomes of the running trials of processes that are gone."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from time import monotonic, sleep

import numpy as np

from paretune.errors import StorageError
from paretune.history import FAILED, RUNNING
from paretune.kernels.arrays import Indices
from paretune.storage.replica import Replica

CHECK_SECONDS = 0.25
# A trial fails once its process has died this often for each worker that could have been the cause.
MAX_ATTEMPTS = 5


class Orphans:
    """Frees the trials that others have left, so that this process evaluates them again."""

    def __init__(self, replica: Replica) -> None:
        self._replica, self._history = replica, replica.history
        self.expect(0)

    def expect(self, workers: int) -> None:
        """Note how many workers `optimize` runs, 0 outside it. Only `optimize` takes over parked trials."""
        self._workers, self._checked_at = workers, -np.inf

    def reclaim(self) -> bool:
        """Under the guard, free the trials of dead processes. Tell if some owner's fate is unknown."""
        if self._replica.search is None:
            raise StorageError(
                "Study.load opens a study to read it; to search on, create the Study as before"
            )
        if (now := monotonic()) < self._checked_at + CHECK_SECONDS:
            return False
        self._checked_at, history, owners = now, self._history, self._replica.owners
        if self._workers and history.parked:
            history.hand_over("release", np.array(sorted(history.parked)))
        if not (others := owners.busy_others(self._replica.owner)):
            return False
        beats = self._replica.log.heartbeats()
        health = {owner: owners.health(owner, beats.get(owner)) for owner in others}
        for owner in others:
            if health[owner] == "dead":
                self._lose(owners.running(owner))
        return "unknown" in health.values()

    def wait_for_any(self, guard: AbstractContextManager[None], is_over: Callable[[], bool]) -> bool:
        """Wait until every other owner of running trials has proved alive or dead; tell if any left work."""
        while not is_over():
            with guard:
                self._checked_at = -np.inf
                is_unknown = self.reclaim()
                if any(self._history.states[number] == RUNNING for number in self._history.abandoned):
                    return True
            if not is_unknown:
                break
            sleep(CHECK_SECONDS)
        return False

    def _lose(self, lost: Indices) -> None:
        history, attempts = self._history, MAX_ATTEMPTS * max(self._workers, 1)
        self._replica.owners.release(lost)
        history.hand_over("lose", lost)
        losses = np.concatenate([numbers for handover, numbers in history.handovers if handover == "lose"])
        numbers, counts = np.unique(losses[np.isin(losses, lost)], return_counts=True)
        for number in numbers[counts >= attempts].tolist():
            history.finish_one(number, FAILED, {}, f"its process died in each of {attempts} attempts")
