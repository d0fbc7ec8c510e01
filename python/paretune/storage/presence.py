"""Who is at work on a stored study, as a process that only reads it can tell."""

import socket
from time import time
from typing import NamedTuple

from paretune.history.events import Optimizing
from paretune.kernels.arrays import Indices
from paretune.storage.replica import Replica


class SearchProcess(NamedTuple):
    """A process that holds running trials, or has not been seen to end its `optimize`."""

    #: None for another machine on which `optimize` has never been called.
    host: str | None
    pid: int
    is_alive: bool
    trials: Indices
    run: Optimizing | None


def search_processes(replica: Replica) -> list[SearchProcess]:
    runs, owners, log = replica.history.runs, replica.owners, replica.log
    unfinished = {owner: run for owner, run in runs.items() if not run.is_over}
    if not (names := list(dict.fromkeys([*unfinished, *owners.busy_others(replica.owner)]))):
        return []
    # An owner's name begins with a checksum of its machine, and the process id.
    hosts = {replica.owner.partition("-")[0]: socket.gethostname()}
    hosts |= {owner.partition("-")[0]: run.host for owner, run in runs.items()}
    beats = log.database.with_retries(log.heartbeats)
    found = []
    for owner in names:
        machine, pid, _ = owner.split("-")
        health = owners.health(owner, beats.get(owner))
        # A search must be sure before it takes trials over. A reader can go by the other host's clock.
        is_alive = health == "alive" or (health == "unknown" and time() - beats.get(owner, 0) < owners.lease)
        found.append(
            SearchProcess(
                hosts.get(machine), int(pid), is_alive, owners.running(owner), unfinished.get(owner)
            )
        )
    return found
