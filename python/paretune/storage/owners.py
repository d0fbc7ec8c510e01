"""Which process evaluates each running trial, and whether that process still lives."""

import os
import socket
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex
from time import monotonic, time
from typing import Literal

import numpy as np

from paretune.arguments import seconds_from_environment
from paretune.history import RUNNING, History
from paretune.kernels.arrays import Indices
from paretune.storage.processes import inspect_process, is_older_than

DEFAULT_LEASE_SECONDS = 60
BEATS_PER_LEASE = 6
# Silence is timed on this process's own clock. Another host's is trusted only to within this many leases.
CLOCK_SLACK_LEASES = 10
PRUNE_EVERY = 256

# Tells this program from one that had the same process before `exec`, or the same id in a past container.
_PROGRAM = token_hex(4)

Health = Literal["alive", "dead", "unknown"]


def lease_seconds() -> float:
    """Return how long an owner may stay silent before its trials are given to others."""
    return seconds_from_environment("PARETUNE_LEASE_SECONDS", DEFAULT_LEASE_SECONDS)


def new_owner() -> str:
    """Return a name for one study object, from which its machine and process can be read."""
    pid = os.getpid()
    return f"{_machine()}-{pid}-{_PROGRAM}{token_hex(4)}.{inspect_process(pid).start or ''}"


class Owners:
    """The running trials of each owner, and the signs of life that it has given."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.lease = lease_seconds()
        self._trials: dict[str, list[Indices]] = {}
        self._beats: dict[str, float | None] = {}
        self._watched_since: dict[str, float] = {}
        self._heard_at: dict[str, float] = {}

    def assign(self, owner: str, numbers: Indices, *, is_new: bool) -> None:
        if not is_new:
            self.release(numbers)
        parts = self._trials.setdefault(owner, [])
        parts.append(numbers)
        if len(parts) > PRUNE_EVERY or len(numbers) > PRUNE_EVERY:
            self.running(owner)

    def release(self, numbers: Indices) -> None:
        for owner in list(self._trials):
            self._trials[owner] = [np.setdiff1d(np.concatenate(self._trials[owner]), numbers)]

    def running(self, owner: str) -> Indices:
        held = np.concatenate(self._trials.pop(owner, [np.empty(0, dtype=np.int64)]))
        numbers: Indices = held[self._history.states[held] == RUNNING]
        if len(numbers):
            self._trials[owner] = [numbers]
        return numbers

    def busy_others(self, own: str) -> list[str]:
        return [owner for owner in list(self._trials) if owner != own and len(self.running(owner))]

    def forget_signs(self) -> None:
        self._heard_at.clear()

    def hear(self, owner: str) -> None:
        self._heard_at[owner] = monotonic()

    def health(self, owner: str, beat: float | None) -> Health:
        """Judge an owner of running trials, given its latest heartbeat."""
        now = monotonic()
        if self._beats.setdefault(owner, beat) != beat:
            self._beats[owner] = beat
            self._heard_at[owner] = now
        heard_at = self._heard_at.get(owner, -np.inf)
        silence = now - max(self._watched_since.setdefault(owner, now), heard_at)
        last_sign = self._history.started[self.running(owner)].max(initial=beat or 0)
        machine, pid, token = owner.split("-")
        if machine == _machine() and (health := _local_health(int(pid), token, last_sign)) != "unknown":
            return health
        if silence > self.lease:
            return "dead"
        if now - heard_at < 2 * self.lease / BEATS_PER_LEASE:
            return "alive"
        is_long_gone = heard_at == -np.inf and time() - last_sign > CLOCK_SLACK_LEASES * self.lease
        return "dead" if is_long_gone else "unknown"


@cache
def _machine() -> str:
    """Name the set of processes whose ids mean the same: on Linux one boot and one container."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts += [
            Path("/proc/sys/kernel/random/boot_id").read_text(),
            str(Path("/proc/self/ns/pid").readlink()),
        ]
    return f"{zlib.crc32(' '.join(parts).encode()):08x}"


def _local_health(pid: int, token: str, last_sign: float) -> Health:
    """Judge an owner by the process that has its id now, which may be another one."""
    if pid == os.getpid():
        return "alive" if token.startswith(_PROGRAM) else "dead"
    process = inspect_process(pid)
    if process.has_ended:
        return "dead"
    if process.start is None:
        return "unknown"
    if start := token.partition(".")[2]:
        return "alive" if start == process.start else "dead"
    # Names from release 0.2.0 have no start time. A process younger than the owner's work is another one.
    return "alive" if is_older_than(pid, last_sign) else "unknown"
