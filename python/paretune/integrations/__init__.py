"""Bridges to other libraries. Each module imports its own, so importing this one costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paretune.integrations.mlflow import MLflowCallback as MLflowCallback
    from paretune.integrations.optuna import OptunaSampler as OptunaSampler
    from paretune.integrations.optuna import from_optuna as from_optuna
    from paretune.integrations.sklearn import ParetoSearchCV as ParetoSearchCV

_MODULES = {
    "MLflowCallback": "mlflow",
    "OptunaSampler": "optuna",
    "from_optuna": "optuna",
    "ParetoSearchCV": "sklearn",
}
_FRAMEWORKS = ("lightgbm", "lightning", "transformers", "xgboost")


def __getattr__(name: str) -> Any:
    if name in _FRAMEWORKS:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
