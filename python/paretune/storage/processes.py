"""What the operating system shows of a process on this machine."""

import os
import sys
from pathlib import Path
from typing import NamedTuple


class ProcessStatus(NamedTuple):
    has_ended: bool
    #: Tells it from others that have had its id. None if the system hides it.
    start: str | None = None


def inspect_process(pid: int) -> ProcessStatus:
    return _from_proc(pid) if sys.platform == "linux" else _from_psutil(pid)


def is_older_than(pid: int, time: float) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).create_time() <= time)
    except psutil.Error:
        return False


def _from_proc(pid: int) -> ProcessStatus:
    """Unlike psutil, take a hidden process for a live one, and give a start that no clock change moves."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return ProcessStatus(has_ended=True)
    except PermissionError:
        pass
    try:
        # A /proc that was mounted in another pid namespace shows other processes under these ids.
        if Path("/proc/self").readlink().name != str(os.getpid()):
            return ProcessStatus(has_ended=False)
        # The fields after the command's name are numbered from 3 in proc(5).
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return ProcessStatus(has_ended=False)
    return ProcessStatus(has_ended=fields[0] in "ZX", start=fields[22 - 3])


def _from_psutil(pid: int) -> ProcessStatus:
    import psutil

    try:
        process = psutil.Process(pid)
        return ProcessStatus(process.status() == psutil.STATUS_ZOMBIE, f"{process.create_time():.0f}")
    except psutil.Error as error:
        return ProcessStatus(has_ended=isinstance(error, psutil.NoSuchProcess))
