import os
import signal
import threading
import time

import pytest


def seconds_until_interrupted(call, delay):
    """Send Ctrl-C `delay` seconds into a call, which must then raise, and return its processor time."""
    timer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT])
    # A shell starts background jobs with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.thread_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    return time.thread_time() - start
