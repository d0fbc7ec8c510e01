"""A search for scikit-learn estimators."""

from paretune.integrations.sklearn.search import ParetoSearchCV

__all__ = ["ParetoSearchCV"]
