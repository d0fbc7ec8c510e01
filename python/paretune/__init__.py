"""Multi-objective hyperparameter tuning on a Rust core."""

from importlib import import_module
from typing import TYPE_CHECKING

from paretune import errors
from paretune.errors import ExhaustedError, ParetuneError
from paretune.kernels.archive import Archive
from paretune.kernels.cma import CMA
from paretune.kernels.hypervolume import (
    hypervolume,
    hypervolume_contributions,
    hypervolume_estimate,
    hypervolume_history,
    select_subset,
)
from paretune.kernels.indicators import epsilon_indicator, igd, igd_plus
from paretune.kernels.pareto import crowding_distance, is_nondominated, pareto_rank
from paretune.kernels.rbf import CubicRBF
from paretune.kernels.threads import get_num_threads, set_num_threads
from paretune.kernels.version import __version__
from paretune.space import Choice, Float, Int, Ordinal, Weight

__all__ = [
    "CMA",
    "Archive",
    "Batch",
    "Choice",
    "CubicRBF",
    "ExhaustedError",
    "Float",
    "Int",
    "MinimizeResult",
    "Ordinal",
    "ParetuneError",
    "Study",
    "Trial",
    "Weight",
    "__version__",
    "crowding_distance",
    "epsilon_indicator",
    "errors",
    "get_num_threads",
    "hypervolume",
    "hypervolume_contributions",
    "hypervolume_estimate",
    "hypervolume_history",
    "igd",
    "igd_plus",
    "is_nondominated",
    "minimize",
    "pareto_rank",
    "samplers",
    "select_subset",
    "set_num_threads",
    "stoppers",
]

# The rest is imported when first used, so that a worker or a user of the kernels does not pay for it.
_LAZY_NAMES = {
    "Batch": "history",
    "MinimizeResult": "minimization",
    "Study": "study",
    "Trial": "history",
    "minimize": "minimization",
}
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
    from paretune.minimization import MinimizeResult, minimize
    from paretune.study import Study
else:

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _LAZY_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY_NAMES, *_SUBPACKAGES})
