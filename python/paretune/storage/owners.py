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

from paretune.arguments import positive_number
from paretune.history import RUNNING, History
from paretune.kernels.arrays import Indices

DEFAULT_LEASE_SECONDS = 60
BEATS_PER_LEASE = 6
# Silence is timed on this process's own clock. Another host's is trusted only to within this many leases.
CLOCK_SLACK_LEASES = 10
PRUNE_EVERY = 256

Health = Literal["alive", "dead", "unknown"]


def lease_seconds() -> float:
    """Return how long an owner may stay silent before its trials are given to others."""
    text = os.environ.get("PARETUNE_LEASE_SECONDS", DEFAULT_LEASE_SECONDS)
    try:
        return positive_number(float(text), "PARETUNE_LEASE_SECONDS")
    except ValueError:
        raise ValueError(f"PARETUNE_LEASE_SECONDS must be a number above 0, not {text!r}") from None


def new_owner() -> str:
    """Return a name for one study object, from which its machine and process can be read."""
    return f"{_machine()}-{os.getpid()}-{token_hex(4)}"


class Owners:
    """The running trials of each owner, and the signs of life that it has given."""

    def __init__(self, history: History) -> None:
        self._history, self.lease = history, lease_seconds()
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

    def hear(self, owner: str) -> None:
        self._heard_at[owner] = monotonic()

    def health(self, owner: str, beat: float | None) -> Health:
        """Judge an owner of running trials, given its latest heartbeat."""
        now = monotonic()
        if self._beats.setdefault(owner, beat) != beat:
            self._beats[owner], self._heard_at[owner] = beat, now
        heard_at = self._heard_at.get(owner, -np.inf)
        silence = now - max(self._watched_since.setdefault(owner, now), heard_at)
        machine, pid, _ = owner.split("-")
        is_local = machine == _machine()
        if silence > self.lease or (is_local and _has_ended(int(pid))):
            return "dead"
        if is_local or now - heard_at < 2 * self.lease / BEATS_PER_LEASE:
            return "alive"
        last_sign = max(beat or 0, self._history.started[self.running(owner)].max())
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


def _has_ended(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
