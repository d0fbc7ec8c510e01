"""What is particular to LightGBM and XGBoost."""

import pickle
from importlib import import_module

import numpy as np
import pytest
from pytest import approx

from paretune.errors import MetricError, ParetuneError
from paretune.integrations.boosting import Scores
from tests.integrations.frameworks.studies import Cut, regression, run, study_of, values

TRAINING, VALIDATION = regression(200, 0), regression(200, 1)


def load(name):
    return import_module(f"tests.integrations.frameworks.with_{name}")


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    return load(request.param)


def test_a_metric_is_found_by_its_set_or_on_the_only_validation_set():
    scores = Scores([("valid", "auc", 0.7), ("valid", "ndcg@5", 0.6), ("train", "auc", 0.9)])
    names = ["auc", "valid-auc", "valid_auc", "valid auc", "train-auc", "ndcg@5", "l2"]
    assert [scores.find(name) for name in names] == [0.7, 0.7, 0.7, 0.7, 0.9, 0.6, None]
    assert Scores([("training", "auc", 0.9)]).find("auc") is None
    with pytest.raises(MetricError, match=r"\['valid-auc', 'test-auc'\]"):
        Scores([("valid", "auc", 0.7), ("test", "auc", 0.8)]).find("auc")


@pytest.mark.slow
@pytest.mark.parametrize("pause", [(), (2, 9), range(100)], ids=["whole", "paused", "always paused"])
@pytest.mark.parametrize("patience", [5, 90], ids=["fires", "runs out"])
def test_early_stopping_makes_the_kept_model_the_result(booster, patience, pause):
    curve = values(run(lambda trial: booster.train(trial, 30), booster.METRIC), booster.METRIC)
    best, losses = int(np.argmin(curve)), []
    trial = run(lambda t: losses.append(booster.train(t, 30, patience=patience)), booster.METRIC, pause)
    assert best < 24
    assert (trial.state, trial.steps[-1]) == ("complete", min(best + 1 + patience, 30))
    assert trial.metrics[booster.METRIC] == approx(curve[best]) == approx(losses[-1], rel=1e-5)


def test_a_long_run_is_saved_as_it_grows_and_where_it_pauses(booster):
    curve, trained = values(run(lambda trial: booster.train(trial, 70), booster.METRIC), booster.METRIC), []

    def on_step():
        trained.append(1)
        if len(trained) == 62:
            raise Cut

    study = study_of(booster.METRIC, pause=[40])
    with pytest.raises(Cut):
        study.optimize(lambda trial: booster.train(trial, 70, on_step), trials=1)
    study.optimize(lambda trial: booster.train(trial, 70, on_step), trials=1)
    assert values(study.trials[0], booster.METRIC) == approx(curve)
    assert 71 < len(trained) <= 70 + 6


def test_lightgbm_takes_the_rounds_that_are_left_but_no_fewer():
    booster = load("lightgbm")
    assert run(lambda t: booster.train(t, 6 - t.start_step), "l2", pause=[2]).steps == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ParetuneError, match="4 rounds left"):
        run(lambda trial: booster.train(trial, 3 if trial.start_step else 6), "l2", pause=[2])


def test_lightgbm_resumes_after_rounds_that_added_no_tree(monkeypatch):
    booster = load("lightgbm")
    monkeypatch.setitem(booster.PARAMS, "min_gain_to_split", 40)
    trial = run(lambda trial: booster.train(trial, 20), "l2", pause=[15])
    assert (trial.state, len(trial.steps)) == ("complete", 20)
    assert len(set(values(trial, "l2")[10:])) == 1


def test_lightgbm_cv_and_estimator():
    booster = load("lightgbm")
    lightgbm, results = booster.lightgbm, {}

    def cross_validate(trial):
        data, callbacks = lightgbm.Dataset(*TRAINING), [booster.TrialCallback(trial)]
        results.update(lightgbm.cv(booster.PARAMS, data, 9, nfold=2, stratified=False, callbacks=callbacks))

    assert values(run(cross_validate, "l2", stop=[3]), "l2") == results["valid l2-mean"]
    assert len(results["valid l2-mean"]) == 3
    with pytest.raises(ParetuneError, match="cv cannot go on"):
        run(cross_validate, "l2", resumable=True)

    def fit(trial):
        callback = booster.TrialCallback(trial)
        results["model"] = lightgbm.LGBMRegressor(n_estimators=6, n_jobs=1, verbosity=-1).fit(
            *TRAINING, eval_set=[VALIDATION], callbacks=[callback], init_model=callback.checkpoint
        )

    trial = run(fit, "l2", pause=[2])
    assert results["model"].booster_.num_trees() == 6
    assert trial.metrics["l2"] == approx(
        ((results["model"].predict(VALIDATION[0]) - VALIDATION[1]) ** 2).mean()
    )


def test_xgboost_cv():
    booster, results = load("xgboost"), {}

    def cross_validate(trial):
        callbacks = [booster.TrialCallback(trial)]
        results.update(booster.xgboost.cv(booster.PARAMS, booster.TRAINING, 9, callbacks=callbacks))

    assert values(run(cross_validate, "rmse", stop=[3]), "rmse") == list(results["test-rmse-mean"])
    assert len(results["test-rmse-mean"]) == 3
    with pytest.raises(ParetuneError, match="cv cannot go on"):
        run(cross_validate, "rmse", resumable=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gbtree", "gblinear"])
def test_a_resumed_xgboost_estimator_keeps_its_settings_and_schedule_and_can_be_pickled(kind):
    booster = load("xgboost")
    xgboost, (features, targets) = booster.xgboost, TRAINING

    def objective(trial):
        schedule = xgboost.callback.LearningRateScheduler([0.5, 0.4, 0.3, 0.2, 0.1, 0.05].__getitem__)
        model = xgboost.XGBClassifier(
            booster=kind, n_estimators=6, n_jobs=1, reg_lambda=0.3, scale_pos_weight=2
        ).set_params(callbacks=[schedule, booster.TrialCallback(trial)])
        model.fit(features, targets > 1, eval_set=[(VALIDATION[0], VALIDATION[1] > 1)], verbose=False)
        return {"chance": pickle.loads(pickle.dumps(model)).predict_proba(features)[0, 1]}

    whole, paused = study_of("logloss"), study_of("logloss", pause=[2, 5])
    whole.optimize(objective, trials=1)
    paused.optimize(objective, trials=1, trial_timeout=600 if kind == "gbtree" else None)
    assert values(paused.trials[0], "logloss") == approx(values(whole.trials[0], "logloss"), rel=1e-5)
    assert paused.trials[0].metrics == approx(whole.trials[0].metrics, rel=1e-5)


def test_training_without_a_validation_set_is_refused():
    lgb, xgb = load("lightgbm"), load("xgboost")
    data = lgb.lightgbm.Dataset(*TRAINING)
    with pytest.raises(MetricError, match="give training a validation set"):
        run(lambda t: lgb.lightgbm.train(lgb.PARAMS, data, callbacks=[lgb.TrialCallback(t)]), "l2")
    with pytest.raises(MetricError, match="give training a validation set"):
        run(lambda t: xgb.xgboost.train(xgb.PARAMS, xgb.TRAINING, callbacks=[xgb.TrialCallback(t)]), "rmse")
