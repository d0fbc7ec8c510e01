"""The search methods. Each works with no arguments."""

from paretune.samplers.auto import Auto
from paretune.samplers.base import Sampler
from paretune.samplers.bayesian import GP, PPE, ppe_score
from paretune.samplers.expanding import Expanding
from paretune.samplers.grid import Grid, ladder
from paretune.samplers.hord import HORD
from paretune.samplers.opal import OPAL, network_cost
from paretune.samplers.population import NSGA2, ParetoCMA, ParetoDE
from paretune.samplers.random import Random
from paretune.samplers.scalarized import Scalarized

__all__ = [
    "GP",
    "HORD",
    "NSGA2",
    "OPAL",
    "PPE",
    "Auto",
    "Expanding",
    "Grid",
    "ParetoCMA",
    "ParetoDE",
    "Random",
    "Sampler",
    "Scalarized",
    "ladder",
    "network_cost",
    "ppe_score",
]
