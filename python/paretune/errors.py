"""The exceptions that paretune raises beyond the built-in ones."""


class ParetuneError(Exception):
    """The base of paretune's own exceptions."""


class TooLargeError(ParetuneError, ValueError):
    """The input is past a stated limit of size. The message names the limit and an alternative."""


class ExhaustedError(ParetuneError):
    """Every setting that the space, the candidates or the sampler has to offer has been tried."""


class MetricError(ParetuneError, ValueError):
    """An objective's result lacks a metric that the study needs, or is not a result at all."""


class NoResultError(ParetuneError, ValueError):
    """No trial qualifies for the request. The message names the nearest miss."""


class StorageError(ParetuneError):
    """A store cannot be opened, read or written. What it had committed is untouched."""


class WorkerError(ParetuneError):
    """A worker could not start, died, or ran past its time limit."""
