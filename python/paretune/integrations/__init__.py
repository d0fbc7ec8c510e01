"""Bridges to other libraries. Each module imports its own, so importing this one costs nothing."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paretune.integrations.optuna import OptunaSampler as OptunaSampler
    from paretune.integrations.optuna import from_optuna as from_optuna
    from paretune.integrations.sklearn import ParetoSearchCV as ParetoSearchCV

# Each library gives its name to a module here and to an extra.
_LIBRARIES = {"OptunaSampler": "optuna", "from_optuna": "optuna", "ParetoSearchCV": "sklearn"}


def __getattr__(name: str) -> Any:
    if name not in _LIBRARIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    library = _LIBRARIES[name]
    if find_spec(library) is None:
        raise ModuleNotFoundError(f'{name} needs {library}: pip install "paretune[{library}]"', name=library)
    return getattr(import_module(f"{__name__}.{library}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_LIBRARIES]
