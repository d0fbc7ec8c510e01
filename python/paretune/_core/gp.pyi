from collections.abc import Sequence
from typing import Protocol, Self, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "HypervolumeImprovement",
    "Likelihood",
    "Predictor",
    "embed",
    "main_effects",
    "normal_cdf",
    "perturb",
    "predictor",
]

_Floats: TypeAlias = NDArray[np.float64]

@type_check_only
class _Terms(Protocol):
    @property
    def matern(self) -> _Floats: ...
    @property
    def linear(self) -> _Floats: ...
    @property
    def quadratic(self) -> _Floats: ...

@final
class Likelihood:
    @property
    def value(self) -> float: ...
    @property
    def by_log_matern_scales(self) -> _Floats: ...
    @property
    def by_log_linear_scales(self) -> _Floats: ...
    @property
    def by_log_quadratic_scales(self) -> _Floats: ...
    @property
    def by_roughness(self) -> float: ...
    @property
    def by_noise(self) -> _Floats: ...
    @property
    def by_targets(self) -> _Floats: ...

@final
class Predictor:
    @property
    def amplitude(self) -> float: ...
    def likelihood(self) -> Likelihood: ...
    def condition_on(self, features: _Terms, noise: _Floats) -> Predictor: ...
    def predict(self, features: _Terms, noise: float) -> tuple[_Floats, _Floats]: ...

@final
class HypervolumeImprovement:
    def __new__(cls, lower: _Floats, upper: _Floats, log_normal_factors: Sequence[float | None]) -> Self: ...
    def expected(self, predictions: Sequence[tuple[_Floats, _Floats]]) -> _Floats: ...

def predictor(
    features: _Terms, targets: _Floats, *, scales: _Terms, roughness: float, noise: _Floats
) -> Predictor | None: ...
def embed(unit: _Floats, values: NDArray[np.uintp], columns: NDArray[np.uintp], length: float) -> _Floats: ...
def main_effects(unit: _Floats, columns: NDArray[np.uintp]) -> _Floats: ...
def perturb(
    centres: _Floats,
    *,
    levels: _Floats,
    is_choice: NDArray[np.bool_],
    deviations: _Floats,
    probabilities: _Floats,
    clip: bool,
    seed: int,
) -> _Floats: ...
def normal_cdf(values: _Floats) -> _Floats: ...
