"""The samplers that search by Gaussian processes."""

from paretune.samplers.bayesian.gp import GP
from paretune.samplers.bayesian.ppe import PPE, ppe_score

__all__ = ["GP", "PPE", "ppe_score"]
