"""OPAL: a meta network steers a random walk along the Pareto front."""

from paretune.samplers.opal.cost import network_cost
from paretune.samplers.opal.sampler import OPAL

__all__ = ["OPAL", "network_cost"]
