"""Searches on plain arrays, with no study and no history."""

from paretune.minimization.result import MinimizeResult
from paretune.minimization.search import minimize

__all__ = ["MinimizeResult", "minimize"]
