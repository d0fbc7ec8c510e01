"""Ready spaces for the models that are tuned most, with their defaults and what earlier studies have found.

Each function takes `prefix`, which goes before every name, as in "model__" for a step of a pipeline. Any
other argument is a setting that replaces the preset's or adds to them, or None to leave one out.
"""

from paretune.presets.preset import Preset, preset_of
from paretune.presets.spaces import MODELS
from paretune.space import Setting

__all__ = ["NAMES", "Preset", "hist_gradient_boosting", "lightgbm", "mlp", "xgboost"]

#: The names of the models that have a preset.
NAMES = tuple(MODELS)


def xgboost(prefix: str = "", **settings: Setting | None) -> Preset:
    """Return the preset for `xgboost.XGBClassifier` and `XGBRegressor`."""
    return preset_of("xgboost", prefix, settings)


def lightgbm(prefix: str = "", **settings: Setting | None) -> Preset:
    """Return the preset for `lightgbm.LGBMClassifier` and `LGBMRegressor`."""
    return preset_of("lightgbm", prefix, settings)


def hist_gradient_boosting(prefix: str = "", **settings: Setting | None) -> Preset:
    """Return the preset for scikit-learn's `HistGradientBoostingClassifier` and its regressor."""
    return preset_of("hist_gradient_boosting", prefix, settings)


def mlp(prefix: str = "", **settings: Setting | None) -> Preset:
    """Return the preset for scikit-learn's `MLPClassifier` and `MLPRegressor`, on standardised inputs."""
    return preset_of("mlp", prefix, settings)
