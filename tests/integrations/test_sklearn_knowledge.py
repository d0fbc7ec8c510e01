"""Rules, a baseline, earlier searches and presets in `ParetoSearchCV`."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import Pipeline

import paretune as pt
from paretune.integrations.sklearn import ParetoSearchCV

X = np.zeros((4, 1))
ONE_SPLIT = [([0, 1], [2, 3])]
PLAIN = {"rate": stats.loguniform(1e-4, 1), "depth": stats.poisson(6), "kind": ["a", "b"]}
BRANCHES = [
    {"kind": ["a"], "rate": PLAIN["rate"]},
    {"kind": ["b"], "rate": stats.loguniform(1e-4, 0.9), "depth": PLAIN["depth"]},
]


class Bowl(BaseEstimator):
    def __init__(self, rate=0.1, depth=3, kind="a"):
        self.rate, self.depth, self.kind = rate, depth, kind

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return -((np.log10(self.rate) + 3.2) ** 2) - 0.05 * (self.depth - 8) ** 2 - (self.kind == "a")


def searched(distributions, n_iter=8, **options):
    return ParetoSearchCV(Bowl(), distributions, n_iter=n_iter, cv=ONE_SPLIT, random_state=0, **options).fit(
        X
    )


@pytest.mark.slow
@pytest.mark.parametrize("distributions", [PLAIN, BRANCHES])
@pytest.mark.parametrize(
    "rule", ["rate > 0.01 and depth % 2 == 1", lambda own: own["rate"] > 0.01 and own.get("depth", 1) % 2]
)
def test_rules_see_the_parameters_themselves(distributions, rule):
    for params in searched(distributions, require=rule).cv_results_["params"]:
        assert params["rate"] > 0.01 and params.get("depth", 1) % 2 == 1


@pytest.mark.parametrize("distributions", [PLAIN, BRANCHES])
def test_the_baseline_is_the_first_candidate(distributions, tmp_path):
    search = searched(distributions, baseline={"kind": "b", "rate": 0.5, "depth": 4})
    assert search.cv_results_["params"][search.baseline_index_] == {
        "kind": "b",
        "rate": pytest.approx(0.5),
        "depth": 4,
    }
    assert "Gain over the baseline" in search.report(tmp_path / "a.html").read_text()
    for baseline in ({"rat": 0.5}, {"kind": "b", "rate": 7}):
        with pytest.raises(ValueError, match="baseline: "):
            searched(distributions, baseline=baseline)


@pytest.mark.parametrize("distributions", [PLAIN, BRANCHES])
def test_it_learns_from_a_fitted_search_also_when_cloned(distributions):
    earlier = RandomizedSearchCV(Bowl(), distributions, n_iter=50, cv=ONE_SPLIT, random_state=1).fit(X)
    search = clone(searched(distributions, 1, learn_from=[earlier])).fit(X)
    assert search.best_score_ > -0.3 and list(search.trust_) == ["learn_from[0]"]


@pytest.mark.slow
def test_a_preset_tunes_a_step_of_a_pipeline():
    preset = pt.presets.hist_gradient_boosting("model__", max_iter=pt.Int(5, 10)) | {
        "model__max_depth": [3, None]
    }
    search = ParetoSearchCV(Pipeline([("model", HistGradientBoostingClassifier())]), preset, n_iter=3, cv=2)
    search = clone(search).fit(*load_iris(return_X_y=True))
    assert (
        search.cv_results_["params"][0].items()
        >= {"model__max_iter": 10, "model__learning_rate": 0.1}.items()
    )
    assert search.best_score_ > 0.8 and len(search.trust_) > 10
