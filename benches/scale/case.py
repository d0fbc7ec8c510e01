"""A feature to measure, and its measurement in a process of its own. It reads memory as Linux reports it."""

import contextlib
import gc
import logging
import multiprocessing
import os
import re
import resource
import signal
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from benches.timing import duration

SIZES = (100, 10_000, 1_000_000)

#: Takes the number of trials, sets things up untimed in an empty working folder, and returns the timed call.
Prepare = Callable[[int], Callable[[], object]]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Case:
    """A row of the table. Any module of this package may hold cases, alone or in lists."""

    name: str
    prepare: Prepare
    sizes: Sequence[int] = SIZES

    def matches(self, text: str) -> bool:
        module = getattr(self.prepare, "func", self.prepare).__module__
        return text.lower() in f"{module.removeprefix(__package__)} {self.name}".lower()


def case(name: str, sizes: Sequence[int] = SIZES) -> Callable[[Prepare], Case]:
    """Turn a set-up function into a case."""
    return partial(Case, name, sizes=sizes)


def measure(case: Case, size: int, cut_off: float, clock: Clock) -> str:
    """Return one cell of the table."""
    if size not in case.sizes:
        return ""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        child = context.Process(target=_measure_here, args=(case, size, folder, clock, sender))
        child.start()
        sender.close()
        try:
            return receiver.recv() if receiver.poll(cut_off) else f"over {duration(cut_off)}"
        except EOFError:
            return "FAILED"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.join()


def _measure_here(case: Case, size: int, folder: str, clock: Clock, sender: Connection) -> None:
    os.setpgrp()  # So that a cut-off also ends the processes that the case has started.
    os.chdir(folder)
    logging.disable(logging.WARNING)
    call = case.prepare(size)
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the set-up's peak.
    start = clock()
    call()
    seconds = clock() - start
    own = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    kilobytes = max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    sender.send(f"{duration(seconds)}, {kilobytes * 1024 / 1e6:,.0f} MB")
