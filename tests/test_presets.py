import pickle
from importlib.resources import files

import numpy as np
import pytest

import paretune as pt
from benches.prior.datasets import LEARNED, SET_ASIDE
from benches.prior.models import estimator

every = pytest.mark.parametrize("name", pt.presets.NAMES)


@pytest.mark.slow
@every
def test_a_preset_tunes_its_real_model_and_starts_with_its_defaults(name):
    pytest.importorskip(name if name in ("xgboost", "lightgbm") else "sklearn")
    x = np.random.default_rng(0).standard_normal((60, 3))
    study = pt.Study(getattr(pt.presets, name)(), maximize="r2", seed=0)
    with pytest.warns() if name == "mlp" else np.errstate():
        study.optimize(
            lambda trial: estimator(name, trial.params, False, 0).fit(x, x[:, 0]).score(x, x[:, 0]), trials=3
        )
    assert [trial.state for trial in study.trials] == ["complete"] * 3
    assert "Trust in preset" in study.summary()
    # XGBoost's estimator leaves its defaults to the library.
    own = {} if name == "xgboost" else estimator(name, {}, False, 0).get_params()
    for setting in own.keys() & study.baseline.params.keys() - {"batch_size", "subsample_freq"}:
        assert study.baseline.params[setting] == pytest.approx(own[setting], abs=1e-4)


@every
def test_the_data_is_small_and_has_nothing_that_was_set_aside(name):
    preset = getattr(pt.presets, name)()
    studies = list(preset.studies())
    assert [dataset for dataset, _, _ in studies] == list(LEARNED) and LEARNED.keys().isdisjoint(SET_ASIDE)
    assert all(list(settings) == list(preset) for _, settings, _ in studies)
    assert len(files("paretune.presets").joinpath(f"{name}.json").read_bytes()) < 500_000 / 4


@pytest.mark.slow
def test_it_can_be_narrowed_added_to_and_prefixed(tmp_path):
    changes = {"max_depth": pt.Int(2, 4), "n_estimators": pt.Ordinal([20, 80]), "subsample": None}
    preset = pt.presets.xgboost("model__", **changes, gamma=pt.Float(0, 1)) | {
        "scale": pt.Choice([True, False])
    }
    preset = pickle.loads(pickle.dumps(preset.copy()))
    for trials in (2, 6):
        study = pt.Study(preset, minimize="loss", baseline={"model__gamma": 0}, storage=tmp_path / "a.db")
        study.optimize(lambda trial: trial.params["model__learning_rate"], trials=trials)
    first = {name.removeprefix("model__"): value for name, value in study.baseline.params.items()}
    assert first.items() >= {"max_depth": 4, "n_estimators": 80, "gamma": 0, "learning_rate": 0.3}.items()
    assert "subsample" not in first and study.baseline.number == 0
    assert study.table()["model__max_depth"].max() <= 4 and len(study.trust) == len(LEARNED)


def test_the_space_alone_or_the_knowledge_alone():
    bare = pt.Study(dict(pt.presets.mlp()), minimize="loss")
    own = pt.Study({"alpha": pt.Float(1e-5, 1, log=True)}, minimize="loss", learn_from=pt.presets.mlp())
    bare.ask(), own.ask()
    assert bare.baseline is own.baseline is None and not bare.trust and own.trust


def test_defaults_that_break_a_rule_are_no_baseline():
    study = pt.Study(pt.presets.lightgbm(), minimize="loss", require="num_leaves * n_estimators < 500")
    assert study.ask().params["num_leaves"] < 51 and study.baseline is None


@pytest.mark.slow
def test_a_cost_among_the_objectives_draws_the_first_trials_to_small_models():
    def leaves(**goal):
        study = pt.Study(pt.presets.lightgbm(), maximize="auc", seed=0, **goal)
        return min((own := study.ask().params)["n_estimators"] * own["num_leaves"] for _ in range(4))

    assert leaves(minimize="latency_ms") < leaves() / 2


@pytest.mark.parametrize(
    ("changes", "message"), [({"depth": None}, "max_depth"), ({"max_depth": 3}, "Choice")]
)
def test_bad_changes_are_refused(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pt.presets.xgboost(**changes)
