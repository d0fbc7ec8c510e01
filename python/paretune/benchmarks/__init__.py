"""Compare samplers on a table of old results, with no training."""

from paretune.benchmarks.comparison import Comparison, compare
from paretune.benchmarks.lookup import LookupTable
from paretune.benchmarks.measures import adrs, lookup_metrics
from paretune.benchmarks.regret import Regret, mean_curve, times_fewer

__all__ = [
    "Comparison",
    "LookupTable",
    "Regret",
    "adrs",
    "compare",
    "lookup_metrics",
    "mean_curve",
    "times_fewer",
]
