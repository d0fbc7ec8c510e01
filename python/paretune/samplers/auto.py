"""The default sampler."""

from paretune.samplers.random import Random


class Auto(Random):
    """Chooses a search method."""
