"""CMA-ES with Pareto ranking, on mixed and conditional spaces."""

from paretune.samplers.pareto_cma.sampler import ParetoCMA

__all__ = ["ParetoCMA"]
