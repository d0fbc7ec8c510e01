"""The contract between a study and its sampler."""

from paretune.history.budget import Budget
from paretune.samplers.base.observed import Results
from paretune.samplers.base.problem import Known, Problem
from paretune.samplers.base.sampler import Proposals, Sampler
from paretune.saved_state import State

__all__ = ["Budget", "Known", "Problem", "Proposals", "Results", "Sampler", "State"]
