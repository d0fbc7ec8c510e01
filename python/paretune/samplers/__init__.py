"""The search methods. Each works with no arguments."""

from paretune.samplers.auto import Auto
from paretune.samplers.base import Sampler
from paretune.samplers.pareto_cma import ParetoCMA
from paretune.samplers.random import Random

__all__ = [
    "Auto",
    "ParetoCMA",
    "Random",
    "Sampler",
]
