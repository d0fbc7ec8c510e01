"""Times one cell. Peers run in forked children, so that one may crash or be cut off."""

import math
import multiprocessing
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from benches.grid.kernel import Cell, Kernel, Peer
from benches.timing import race

#: A peer is cut off once a call takes this many times the best peer's, but never before `MIN_PATIENCE`.
PATIENCE = 2
MIN_PATIENCE = 0.02
#: A call this long is timed once.
LONG_CALL = 0.1

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    """Seconds per call, ours and the fastest peer's."""

    kernel: str
    cell: Cell
    peer: str
    ours: float
    theirs: float
    #: None if no peer finished: `theirs` is then the time at which they were cut off.
    agreed: bool | None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def in_child(work: Callable[[], T]) -> T | signal.Signals:
    """Return what `work` returns in a forked child, or the signal that killed the child."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    child.join()
    if child.exitcode and child.exitcode < 0:
        return signal.Signals(-child.exitcode)
    return receiver.recv()


def timed_call(run: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    start = time.thread_time()
    return run(argument), time.thread_time() - start


def measure(
    kernel: Kernel, peers: list[Peer], cell: Cell, inputs: Sequence[Any], seconds: float, limit: float
) -> Outcome | None:
    """Race the kernel against each peer, and return the race against the fastest.

    A peer that is cut off is removed from `peers`, which spares it the larger inputs.
    """
    entrants = [peer for peer in peers if peer.covers(cell)]
    if not entrants:
        return None
    expected, first_call = timed_call(kernel.run, inputs[0])
    # Waiting this long shows a clear win, even when the peer never finishes.
    limit = max(limit, 5 * first_call)

    def against(peer: Peer, patience: float) -> Outcome:
        signal.setitimer(signal.ITIMER_PROF, patience)
        result, theirs = timed_call(peer.run, inputs[0])
        signal.setitimer(signal.ITIMER_PROF, 0)
        runs = {"ours": (kernel.run, first_call), "theirs": (peer.run, theirs)}
        short = {name: run for name, (run, spent) in runs.items() if spent < LONG_CALL}
        times = {"ours": first_call, "theirs": theirs} | race(short, inputs, seconds, time.thread_time)
        return Outcome(kernel.name, cell, peer.name, **times, agreed=bool(kernel.agree(expected, result)))

    finished: list[Outcome] = []
    cut_off = []
    for peer in entrants:
        best = min((outcome.theirs for outcome in finished if outcome.agreed), default=math.inf)
        patience = min(limit, max(PATIENCE * best, MIN_PATIENCE))
        outcome = in_child(partial(against, peer, patience))
        if isinstance(outcome, Outcome):
            finished.append(outcome)
        elif outcome == signal.SIGPROF:
            peers.remove(peer)
            cut_off.append(peer.name)
        else:
            print(f"{peer.name} died of {outcome.name} on {kernel.name}, {cell}")
        if isinstance(outcome, Outcome) and not outcome.agreed:
            print(f"{peer.name} differs on {kernel.name}, {cell}")
    if finished:
        # A wrong answer sets no pace, unless there is no other.
        return min(finished, key=lambda outcome: (not outcome.agreed, outcome.theirs))
    return Outcome(kernel.name, cell, cut_off[0], first_call, limit, None) if cut_off else None
