"""The search methods. Each works with no arguments."""

from paretune.samplers.auto import Auto
from paretune.samplers.base import Sampler
from paretune.samplers.random import Random

__all__ = [
    "Auto",
    "Random",
    "Sampler",
]
