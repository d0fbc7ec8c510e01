"""Errors that have an exit status of their own."""

from paretune.errors import ParetuneError


class NothingLeftError(ParetuneError):
    """The study has no trial to hand out."""
