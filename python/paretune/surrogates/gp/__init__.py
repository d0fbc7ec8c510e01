"""Gaussian processes over a space: `Model.fit` gives a `GaussianProcess`, which predicts."""

from paretune.surrogates.gp.features import Features, PointFunction
from paretune.surrogates.gp.fitter import Fitter
from paretune.surrogates.gp.model import Model
from paretune.surrogates.gp.process import GaussianProcess

__all__ = ["Features", "Fitter", "GaussianProcess", "Model", "PointFunction"]
