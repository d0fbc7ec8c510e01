"""HORD: a cubic RBF surrogate with dynamic coordinate search."""

from paretune.samplers.hord.sampler import HORD

__all__ = ["HORD"]
