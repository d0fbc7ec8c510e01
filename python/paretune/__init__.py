"""Multi-objective hyperparameter tuning on a Rust core."""

from paretune import errors, samplers, stoppers
from paretune._core import __version__
from paretune.errors import ExhaustedError, ParetuneError
from paretune.history import Batch, Trial
from paretune.kernels.cma import CMA
from paretune.kernels.hypervolume import (
    hypervolume,
    hypervolume_contributions,
    hypervolume_estimate,
    hypervolume_history,
    select_subset,
)
from paretune.kernels.pareto import crowding_distance, is_nondominated, pareto_rank
from paretune.kernels.rbf import CubicRBF
from paretune.kernels.threads import get_num_threads, set_num_threads
from paretune.space import Choice, Float, Int, Ordinal
from paretune.study import Study

__all__ = [
    "CMA",
    "Batch",
    "Choice",
    "CubicRBF",
    "ExhaustedError",
    "Float",
    "Int",
    "Ordinal",
    "ParetuneError",
    "Study",
    "Trial",
    "__version__",
    "crowding_distance",
    "errors",
    "get_num_threads",
    "hypervolume",
    "hypervolume_contributions",
    "hypervolume_estimate",
    "hypervolume_history",
    "is_nondominated",
    "pareto_rank",
    "samplers",
    "select_subset",
    "set_num_threads",
    "stoppers",
]
