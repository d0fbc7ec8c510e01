"""What becomes of the running trials of processes that are gone."""

from time import monotonic

import numpy as np

from paretune.history import FAILED
from paretune.history.events import Finished, Released
from paretune.history.metric_table import MetricRows
from paretune.kernels.arrays import Indices
from paretune.storage.replica import Replica

CHECK_SECONDS = 0.25
# A trial fails once its process has died this often with no progress, times the workers that it had.
MAX_ATTEMPTS = 5


class Orphans:
    """Frees the trials that others have left, so that this process evaluates them again."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._history = replica.history
        self.check_soon()

    def check_soon(self) -> None:
        self._checked_at = -np.inf

    def is_due(self) -> bool:
        return monotonic() >= self._checked_at + CHECK_SECONDS

    def judge_owners(self) -> tuple[list[str], bool]:
        """Return the dead owners of running trials, and whether all others are known to live."""
        self._checked_at = monotonic()
        health = self._health(self._replica.owners.busy_others(self._replica.owner))
        return [owner for owner in health if health[owner] == "dead"], "unknown" not in health.values()

    def is_dead(self, owner: str) -> bool:
        return self._health([owner])[owner] == "dead"

    def held_by_others(self) -> Indices:
        replica = self._replica
        replica.collect()
        held = [replica.owners.running(owner) for owner in replica.owners.busy_others(replica.owner)]
        return np.concatenate([np.empty(0, dtype=np.int64), *held])

    def live_trials(self) -> Indices:
        """Return the running trials of this process, and of others that are not known to be dead."""
        replica = self._replica
        replica.collect()
        health = self._health(replica.owners.busy_others(replica.owner))
        living = [replica.owner, *(owner for owner in health if health[owner] != "dead")]
        return np.concatenate([replica.owners.running(owner) for owner in living])

    def free(self, dead: list[str], workers: int) -> None:
        """Release dead owners' trials. Only `optimize`, which has `workers`, takes over parked ones too."""
        history = self._history
        if workers and history.parked:
            parked = np.array(sorted(history.parked))
            history.apply(Released(parked, "release", np.full(len(parked), np.nan)))
        attempts = MAX_ATTEMPTS * max(workers, 1)
        for owner in dead:
            if not len(lost := self._replica.owners.running(owner)):
                continue
            history.apply(Released(lost, "lose", np.full(len(lost), np.nan)))
            if fatal := [number for number in lost.tolist() if history.deaths.get(number, 0) >= attempts]:
                seconds = np.array([history.reported_seconds(number) for number in fatal])
                errors = dict.fromkeys(range(len(fatal)), f"its process died in each of {attempts} attempts")
                states = np.full(len(fatal), FAILED, np.uint8)
                history.apply(Finished(np.array(fatal), states, seconds, MetricRows({}, {}), errors))

    def _health(self, owners: list[str]) -> dict[str, str]:
        log = self._replica.log
        beats = log.database.with_retries(log.heartbeats) if owners else {}
        return {owner: self._replica.owners.health(owner, beats.get(owner)) for owner in owners}
