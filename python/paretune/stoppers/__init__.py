"""Rules that stop hopeless trials early, and a callback that ends a search which has stalled."""

from paretune.stoppers.auto import Auto
from paretune.stoppers.halving import Halving
from paretune.stoppers.hyperband import Hyperband
from paretune.stoppers.median import Median
from paretune.stoppers.plateau import Plateau
from paretune.stoppers.stopper import Decision, Stopper

__all__ = ["Auto", "Decision", "Halving", "Hyperband", "Median", "Plateau", "Stopper"]
