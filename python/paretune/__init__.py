"""Multi-objective hyperparameter tuning on a Rust core."""

from paretune import errors, samplers, stoppers
from paretune._core import __version__
from paretune.errors import ExhaustedError, ParetuneError
from paretune.history import Batch, Trial
from paretune.kernels.cma import *  # noqa: F403
from paretune.kernels.hypervolume import *  # noqa: F403
from paretune.kernels.pareto import crowding_distance, is_nondominated, pareto_rank
from paretune.kernels.rbf import *  # noqa: F403
from paretune.kernels.threads import get_num_threads, set_num_threads
from paretune.space import Choice, Float, Int, Ordinal
from paretune.study import Study

__all__ = [
    "Batch",
    "Choice",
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
    "is_nondominated",
    "pareto_rank",
    "samplers",
    "set_num_threads",
    "stoppers",
]
