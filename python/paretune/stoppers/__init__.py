"""Rules that stop hopeless trials early."""

from paretune.stoppers.stopper import Stopper

__all__ = ["Stopper"]
