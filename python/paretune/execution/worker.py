"""The life of a local worker process."""

import faulthandler
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from paretune.errors import WorkerError
from paretune.execution.gpu_state import GpuState
from paretune.execution.job import Job
from paretune.execution.messages import Raised, StepReport
from paretune.execution.sigterm import guard
from paretune.execution.stopwatch import Stopwatch

# What a worker says before its first trial: that it waits for the job, and that it has loaded it.
BOOTED, READY = "booted", "ready"
CONTINUE, STOP, EXIT = b"continue", b"stop", b"exit"
# How long a worker that has lost its study stays, so that the watchdog can still find its descendants.
ORPHAN_SECONDS = 10


def serve(connection: Connection, start_method: str | None, has_gpus: bool) -> None:
    """Load the job, and then evaluate the trials that arrive until told to exit."""
    _initialize(connection, start_method)
    guard.install()
    with suppress(EOFError, ConnectionError):
        _send(connection, BOOTED)
        try:
            job = Job.unpickled(connection.recv_bytes())
        except WorkerError as error:
            _send(connection, error)
            return
        # The collector need not visit the libraries loaded so far, which also makes for a quicker exit.
        gc.freeze()
        gpu_state = GpuState(has_gpus)
        _send(connection, READY)

        def channel(report: StepReport) -> bool:
            try:
                with stopwatch as seconds:
                    _send(connection, report, seconds)
                    return job.stopper is None or connection.recv_bytes() == CONTINUE
            except (EOFError, ConnectionError):
                time.sleep(ORPHAN_SECONDS)
                os._exit(1)

        while (request := connection.recv_bytes()) != EXIT:
            stopwatch = Stopwatch()
            with guard:
                outcome = job.attempt(request, channel)
                # The worker may be killed during its next trial, and this one's printing with it.
                with suppress(AttributeError, OSError, ValueError):
                    sys.stdout.flush()
                is_usable = not guard.was_signalled() and gpu_state.clean_up(type(outcome) is Raised)
                _send(connection, outcome, is_usable=is_usable)
            # An error's traceback holds the trial's model.
            del outcome


def _send(connection: Connection, message: object, seconds: float = 0, is_usable: bool = True) -> None:
    """Send a message, the time that the trial has used, and whether this worker can run another."""
    connection.send_bytes(pickle.dumps((message, seconds, is_usable), pickle.HIGHEST_PROTOCOL))


def _initialize(connection: Connection, start_method: str | None) -> None:
    if sys.platform == "win32":
        # Ctrl-C reaches every process of a console, and it is the study's to handle.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        # In a session of its own, Ctrl-C passes it by, and one signal reaches all that it starts.
        os.setsid()
        # The study learns of a crash by the end of the pipe, so no child may keep that open.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)
    # loky makes itself the default, which data loaders and process pools in the objective do not expect.
    multiprocessing.set_start_method(start_method, force=True)
    with suppress(RuntimeError, OSError):
        faulthandler.enable()
