"""Multi-objective hyperparameter tuning on a Rust core."""

from importlib import import_module
from typing import TYPE_CHECKING

from paretune import errors
from paretune.errors import ExhaustedError, ParetuneError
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
from paretune.kernels.version import __version__
from paretune.space import Choice, Float, Int, Ordinal, Weight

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
    "Weight",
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

# The rest is imported when first used, so that a worker or a user of the kernels does not pay for it.
_CLASSES = {"Batch": "history", "Study": "study", "Trial": "history"}
_SUBPACKAGES = (
    "benchmarks",
    "control",
    "integrations",
    "presets",
    "report",
    "samplers",
    "stoppers",
    "storage",
    "tables",
)

if TYPE_CHECKING:
    from paretune import benchmarks as benchmarks
    from paretune import control as control
    from paretune import integrations as integrations
    from paretune import presets as presets
    from paretune import report as report
    from paretune import samplers, stoppers
    from paretune import storage as storage
    from paretune import tables as tables
    from paretune.history import Batch, Trial
    from paretune.study import Study
else:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _CLASSES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_CLASSES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_CLASSES, *_SUBPACKAGES})
