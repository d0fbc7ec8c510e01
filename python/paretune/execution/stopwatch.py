"""The time that counts against `trial_timeout`."""

from time import monotonic


class Stopwatch:
    """A trial's own time, measured where it runs. Inside `with stopwatch:` it waits for the study."""

    def __init__(self) -> None:
        self._start = monotonic()
        self._seconds = 0.0

    def __enter__(self) -> float:
        """Pause, and return the seconds so far."""
        self._seconds += monotonic() - self._start
        return self._seconds

    def __exit__(self, *_: object) -> None:
        self._start = monotonic()
