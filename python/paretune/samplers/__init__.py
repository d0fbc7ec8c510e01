"""The search methods. Each works with no arguments."""

from paretune.samplers.auto import Auto
from paretune.samplers.base import Sampler
from paretune.samplers.expanding import Expanding
from paretune.samplers.grid import Grid, ladder
from paretune.samplers.pareto_cma import ParetoCMA
from paretune.samplers.random import Random
from paretune.samplers.scalarized import Scalarized

__all__ = [
    "Auto",
    "Expanding",
    "Grid",
    "ParetoCMA",
    "Random",
    "Sampler",
    "Scalarized",
    "ladder",
]
