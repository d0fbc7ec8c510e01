import pytest

pytest.importorskip("sklearn")
from scipy.stats import rv_discrete
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from paretune.integrations import ParetoSearchCV


def tried(name, given):
    search = ParetoSearchCV(DecisionTreeClassifier(), {name: given}, n_iter=5, cv=2, random_state=0)
    return sorted(params[name] for params in search.fit(*load_iris(return_X_y=True)).cv_results_["params"])


def test_a_discrete_distribution_gives_its_own_values():
    rates = rv_discrete(values=([0.01, 0.1, 0.5, 0.7], [0.2, 0.3, 0.5, 0]))
    assert tried("ccp_alpha", rates) == tried("ccp_alpha", rates()) == [0.01, 0.1, 0.5]
    assert repr(tried("max_depth", rv_discrete(values=([1, 4], [0.5, 0.5]))(loc=1))) == "[2, 5]"


def test_a_long_range_is_never_listed():
    seeds = range(10**9, 0, -7)
    assert [seed in seeds for seed in tried("random_state", seeds)] == [True] * 5
