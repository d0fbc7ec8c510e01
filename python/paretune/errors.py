"""The exceptions that paretune raises beyond the built-in ones."""


class ParetuneError(Exception):
    """The base of paretune's own exceptions."""


class TooLargeError(ParetuneError, ValueError):
    """The input is past a stated limit of size. The message names the limit and an alternative."""
