import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from scipy import stats
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

import paretune as pt
from paretune.errors import NoResultError
from paretune.integrations import ParetoSearchCV
from paretune.integrations.sklearn.rounds import round_size

X, Y = make_classification(120, 6, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)


class Dial(RegressorMixin, BaseEstimator):
    """Scores that are formulas of its parameters."""

    def __init__(self, x=0.0, y=0.0, breaks_above=np.inf):
        self.x, self.y, self.breaks_above = x, y, breaks_above

    def fit(self, X, y):
        if self.x > self.breaks_above:
            raise ValueError("x is too large")
        self.fitted_ = True
        return self

    def score(self, X, y):
        return -((self.x - 0.3) ** 2) - (self.y - 0.6) ** 2


def both(model, X, y):
    return {"high": model.x, "low": 1 - model.x**2}


SCORERS = {"high": lambda *given: both(*given)["high"], "low": lambda *given: both(*given)["low"]}
TENTHS = {"x": np.linspace(0, 1, 11).round(1)}


def dial(space=TENTHS, model=None, **options):
    options = {"n_iter": 11, "cv": 2, "random_state": 0, "sampler": pt.samplers.Random()} | options
    return ParetoSearchCV(model or Dial(), space, **options).fit(X, Y)


CHECKED_SEARCHES = [
    ParetoSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, n_iter=2, cv=2, error_score="raise"),
    ParetoSearchCV(
        LogisticRegression(), {"C": stats.loguniform(0.1, 1)}, n_iter=2, cv=2, error_score="raise"
    ),
]


# `parametrize_with_checks` would put the distribution's address into the tests' names.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "check"),
    [pair for search in CHECKED_SEARCHES for pair in estimator_checks_generator(search)],
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_takes_every_argument_of_randomized_search_with_the_same_default():
    theirs, ours = (
        search(TREE, {}).get_params(deep=False) for search in (RandomizedSearchCV, ParetoSearchCV)
    )
    assert {name: ours[name] for name in theirs} == theirs


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"scoring": "f1"}, {"scoring": ["accuracy", "f1"], "refit": "f1", "return_train_score": True}],
)
def test_on_a_small_grid_it_gives_what_grid_search_gives(options):
    grid = {"max_depth": [1, 3, None], "criterion": ["gini", "entropy"]}
    ours = ParetoSearchCV(TREE, grid, n_iter=50, cv=3, random_state=0, **options).fit(X, Y)
    theirs = GridSearchCV(TREE, grid, cv=3, **options).fit(X, Y)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    assert len(pd.DataFrame(ours.cv_results_)) == 6
    order = [theirs.cv_results_["params"].index(params) for params in ours.cv_results_["params"]]
    for name in ours.cv_results_:
        if "test_" in name or "train_" in name:
            assert ours.cv_results_[name] == pytest.approx(theirs.cv_results_[name][order])
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_distributions_lists_and_settings_mix():
    class Coin:
        def rvs(self, random_state):
            return ["best", "random"][random_state.randint(2)]

    space = {
        "max_depth": stats.randint(2, 5),
        "ccp_alpha": stats.expon(scale=0.01),
        "min_samples_leaf": stats.poisson(3, loc=1),
        "splitter": Coin(),
        "class_weight": [None, {0: 1, 1: 2}],
        "max_features": pt.Float(0.5, 1, when={"splitter": "best"}),
    }
    search = ParetoSearchCV(
        TREE, space, n_iter=20, cv=2, random_state=0, sampler=pt.samplers.Random(), error_score="raise"
    )
    tried = search.fit(X, Y).cv_results_["params"]
    assert {params["max_depth"] for params in tried} == {2, 3, 4}
    assert {type(params["min_samples_leaf"]) for params in tried} == {int}
    assert {(params["splitter"], "max_features" in params) for params in tried} == {
        ("best", True),
        ("random", False),
    }
    assert clone(search).fit(X, Y).cv_results_["params"] == tried


@pytest.mark.slow
def test_a_list_of_dicts_searches_over_estimators(tmp_path):
    space = [
        {"model": [TREE], "model__max_depth": [1, 2]},
        {"model": [LogisticRegression()], "model__C": [1, 2]},
        {},
    ]
    search = ParetoSearchCV(Pipeline([("model", TREE)]), space, cv=2, minimize="predict_time").fit(X, Y)
    assert sorted(map(len, search.cv_results_["params"])) == [0, 2, 2, 2, 2]
    assert not hasattr(TREE, "tree_")
    assert "LogisticRegression()" in search.report(tmp_path / "search.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_it_beats_random_search_with_half_the_candidates():
    space = {"x": stats.uniform(0, 1), "y": stats.norm(0, 1)}
    ours, random = [], []
    for seed in range(3):
        ours.append(dial(space, n_iter=25, sampler=None, random_state=seed).best_score_)
        random.append(
            RandomizedSearchCV(Dial(), space, n_iter=50, cv=2, random_state=seed).fit(X, Y).best_score_
        )
    assert np.median(ours) > np.median(random) / 10


def test_every_candidate_gets_the_same_folds():
    search = dial(scoring=lambda model, X, y: X.sum(), cv=KFold(3, shuffle=True))
    assert len(set(search.cv_results_["split0_test_score"])) == 1


@pytest.mark.parametrize("scoring", [SCORERS, both])
@pytest.mark.parametrize(
    ("options", "x"),
    [
        ({}, 0.5),
        ({"refit": "low"}, 0.0),
        ({"refit": "high", "at_least": {"low": 0.5}}, 0.7),
        ({"maximize": "high"}, 1.0),
        ({"maximize": "high", "refit": "low"}, 0.0),
        ({"refit": lambda results: results["params"].index({"x": 0.2})}, 0.2),
    ],
)
def test_the_chosen_trade_off_is_refitted(scoring, options, x):
    search = dial(scoring=scoring, **options)
    assert search.best_estimator_.x == search.best_params_["x"] == x
    assert (
        search.score(X, Y)
        == both(search.best_estimator_, X, Y)["low" if options.get("refit") == "low" else "high"]
    )
    assert {name for name in search.cv_results_ if name.startswith("mean_test")} == {
        "mean_test_high",
        "mean_test_low",
    }
    assert len(search.cv_results_["params"]) == 11


def test_the_front_holds_the_best_trade_offs_of_score_and_time():
    search = dial(minimize="fit_time", refit="fit_time")
    points = np.column_stack([search.cv_results_["mean_fit_time"], -search.cv_results_["mean_test_score"]])
    assert set(search.front_) == set(np.flatnonzero(pt.is_nondominated(points)))
    assert search.best_index_ == search.front_[0]
    assert search.best_score_ == search.cv_results_["mean_test_score"][search.best_index_]


def test_without_refit_there_is_a_front_and_no_model():
    search = dial(scoring=SCORERS, refit=False)
    assert len(search.front_) == 11
    assert not hasattr(search, "predict")
    with pytest.raises(AttributeError, match="refit=False"):
        search.score(X, Y)


def test_unmet_limits_name_the_nearest_miss_and_keep_the_results():
    search = ParetoSearchCV(Dial(), TENTHS, n_iter=3, cv=2, at_least={"score": 1})
    with pytest.raises(NoResultError, match="the nearest is candidate"):
        search.fit(X, Y)
    assert len(search.cv_results_["params"]) == 3


@pytest.mark.parametrize("scoring", [None, SCORERS, both])
@pytest.mark.parametrize("error_score", [np.nan, 5])
@pytest.mark.filterwarnings("ignore:One or more")
def test_candidates_that_fail_are_recorded_and_never_chosen(scoring, error_score):
    with pytest.warns(FitFailedWarning, match="x is too large"):
        search = dial(
            model=Dial(breaks_above=0.15), scoring=scoring, error_score=error_score, minimize="fit_time"
        )
    is_broken = np.array([params["x"] > 0.15 for params in search.cv_results_["params"]])
    assert is_broken.sum() == 9
    np.testing.assert_equal(
        search.cv_results_["mean_test_high" if scoring else "mean_test_score"][is_broken], error_score
    )
    assert not is_broken[[search.best_index_, *search.front_]].any()


@pytest.mark.parametrize("error_score", [np.nan, "raise"])
@pytest.mark.filterwarnings("ignore")
def test_if_every_fit_fails_the_error_is_raised(error_score):
    with pytest.raises(ValueError, match="x is too large"):
        dial(model=Dial(breaks_above=-1), error_score=error_score)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": "fit_tme"}, "did you mean 'fit_time'"),
        ({"scoring": SCORERS, "refit": "hgh"}, "did you mean 'high'"),
        ({"space": {"x": 3}}, r"param_distributions\['x'\] must be a list"),
        ({"space": {"z": [1]}}, "Invalid parameter 'z'"),
        ({"sampler": "GP"}, "'sampler' parameter"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dial(**options)


def test_groups_and_weights_are_passed_on_with_and_without_routing():
    def score(model, kind=ParetoSearchCV, **params):
        search = kind(model, {"alpha": [1.0]}, cv=GroupKFold(2)).fit(
            X, Y, groups=np.arange(120) % 4, **params
        )
        return search.best_score_

    weights = np.linspace(0, 5, 120)
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        assert score(model, sample_weight=weights) == score(model, GridSearchCV, sample_weight=weights)
    weighted = score(Ridge(), sample_weight=weights)
    assert weighted == score(Ridge(), GridSearchCV, sample_weight=weights) != score(Ridge())


@pytest.mark.slow
def test_it_runs_in_parallel_nests_and_pickles():
    options = {"scoring": ["f1", "precision"], "n_iter": 4, "cv": 3, "random_state": 0}
    search = ParetoSearchCV(TREE, {"max_depth": pt.Int(1, 9)}, n_jobs=2, **options).fit(X, Y)
    get_reusable_executor().shutdown()  # Other tests check that no child process is left.
    assert len(search.cv_results_["params"]) == 4
    assert pickle.loads(pickle.dumps(search)).score(X, Y) == f1_score(Y, search.predict(X))
    assert cross_val_score(search.set_params(n_jobs=None), X, Y, cv=2).min() > 0.7


@pytest.mark.parametrize(
    ("workers", "folds", "size"), [(1, 5, 1), (2, 5, 1), (4, 5, 2), (16, 5, 3), (64, 2, 26)]
)
def test_a_round_keeps_the_workers_busy(workers, folds, size):
    assert round_size(workers, folds) == size


def test_importing_the_integrations_loads_no_library():
    code = "import sys, paretune.integrations; sys.exit(bool({'sklearn', 'optuna'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_hook_that_scikit_learn_no_longer_calls_is_an_error(monkeypatch):
    monkeypatch.delattr(ParetoSearchCV, "_select_best_index")
    with pytest.raises(RuntimeError, match="chooses the best candidate"):
        dial(at_most={"score": -0.5})


def test_fits_in_another_order_are_an_error(monkeypatch):
    original = RandomizedSearchCV._format_results

    def reordered(self, candidates, folds, fits):
        return original(self, candidates, folds, fits[::2] + fits[1::2])

    monkeypatch.setattr(RandomizedSearchCV, "_format_results", reordered)
    with pytest.raises(RuntimeError, match="records the fits"):
        dial()


def test_folds_may_come_from_a_generator():
    assert dial(cv=KFold(3).split(X)).n_splits_ == 3


def test_proposals_that_are_ready_share_a_round(capsys):
    dial({"x": stats.uniform()}, n_iter=20, verbose=1)
    assert capsys.readouterr().out.count("Fitting 2 folds") == 1
