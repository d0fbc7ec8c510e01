"""A search for scikit-learn estimators."""

from paretune.extras import needs_extra

with needs_extra("sklearn", "ParetoSearchCV"):
    from paretune.integrations.sklearn.search import ParetoSearchCV

__all__ = ["ParetoSearchCV"]
