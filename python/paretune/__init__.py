"""Multi-objective hyperparameter tuning on a Rust core."""

from paretune._core import __version__
from paretune.kernels.cma import *  # noqa: F403
from paretune.kernels.hypervolume import *  # noqa: F403
from paretune.kernels.pareto import *  # noqa: F403
from paretune.kernels.rbf import *  # noqa: F403
from paretune.kernels.threads import get_num_threads, set_num_threads

__all__ = [
    "__version__",
    "get_num_threads",
    "set_num_threads",
]
