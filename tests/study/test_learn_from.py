"""`learn_from=`: what it reads, what it keeps, and that it helps without ever counting."""

import numpy as np
import pandas as pd
import pytest

import paretune as pt
from paretune.errors import StorageError
from tests.space.test_rules import SAMPLERS

SPACE = {
    "lr": pt.Float(1e-5, 1, log=True),
    "width": pt.Int(1, 100),
    "batch": pt.Ordinal([16, 32, 64, 128]),
    "optimizer": pt.Choice(["sgd", "adam", "lion"]),
    "momentum": pt.Float(0, 1, when={"optimizer": "sgd"}),
}


def loss_of(params, shift=0.0):
    gaps = (
        (np.log10(params["lr"]) + 4 + shift) / 5,
        (params["width"] - 85) / 100,
        np.log2(params.get("batch", 16) / 16) / 6,
    )
    return float(np.square(gaps).sum() + 0.2 * (params["optimizer"] != "lion"))


def objective(trial):
    return {"loss": loss_of(trial.params), "size": trial.params["width"]}


def earlier(space=SPACE, metric=lambda loss: {"loss": 100 * loss + 7}, seed=1, **options):
    options = options if "maximize" in options else {"minimize": "loss"} | options
    study = pt.Study(space, sampler=pt.samplers.Random(), seed=seed, **options)
    study.optimize(
        lambda trial: metric(loss_of(trial.params, 0.2)) | {"size": trial.params["width"]}, trials=60
    )
    return study


def guided(learn_from, trials=4, seed=0, **options):
    study = pt.Study(SPACE, **({"minimize": "loss"} | options), learn_from=learn_from, seed=seed)
    study.optimize(objective, trials=trials)
    return study


def params_of(study):
    return [trial.params for trial in study.trials]


def median_best(learn_from, trials):
    return np.median([guided(learn_from, trials, seed).best().metrics["loss"] for seed in range(5)])


def test_it_saves_trials_and_its_own_never_count():
    source = earlier()
    assert median_best([source], 4) < median_best(None, 10)
    study = guided(source, 8)
    assert len(study.trials) == 8 and study.best().metrics["loss"] < 7
    assert study.trust["learn_from[0]"] > 0.7
    assert (
        "Learned from: 60 trials of 1 study" in study.summary()
        and "Trust in learn_from[0]: 0." in study.summary()
    )


@pytest.mark.slow
def test_a_source_that_points_the_wrong_way_is_found_out():
    wrong = earlier(metric=lambda loss: {"loss": -loss})
    assert median_best([wrong], 20) < median_best(None, 12)
    trust = guided([wrong, earlier()], 15).trust
    assert trust["learn_from[0]"] < 0 < 0.6 < trust["learn_from[1]"]


def other_ranges():
    space = SPACE | {"lr": pt.Float(1e-7, 0.01, log=True), "width": pt.Ordinal([10, 50, 90, 130])}
    return earlier(space | {"batch": pt.Int(10, 200), "optimizer": pt.Choice(["lion", "sgd", "rms"])})


def other_settings():
    return earlier(
        {"dropout": pt.Float(0, 0.5)} | {name: SPACE[name] for name in ("optimizer", "width", "lr")}
    )


def optuna_frame():
    table = earlier().table()
    return pd.DataFrame(
        {f"params_{name}": table[name] for name in SPACE} | {"value": table["loss"], "state": "COMPLETE"}
    )


def optuna_study():
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    kinds = ["sgd", "adam", "lion"]
    study.optimize(
        lambda own: (
            -loss_of(
                {
                    "lr": own.suggest_float("lr", 1e-5, 1, log=True),
                    "width": own.suggest_int("width", 1, 100),
                    "optimizer": own.suggest_categorical("optimizer", kinds),
                }
            )
        ),
        n_trials=50,
    )
    return study


def sklearn_results():
    table = earlier().table()
    return {f"param_{name}": table[name] for name in SPACE} | {"mean_test_score": -table["loss"]}


def with_failures():
    return earlier(metric=lambda loss: {"loss": loss if loss < 0.8 else np.nan if loss < 1 else 1e30})


@pytest.mark.parametrize(
    "make",
    [
        other_ranges,
        other_settings,
        optuna_frame,
        optuna_study,
        sklearn_results,
        with_failures,
        lambda: earlier(
            metric=lambda loss: {"accuracy": 1 - loss / 10}, maximize="accuracy", minimize="size"
        ),
        lambda: [trial.params | trial.metrics for trial in earlier().trials],
    ],
)
def test_any_kind_of_source_gives_a_good_first_trial(make):
    first = guided(make(), 1).trials[0].params
    assert loss_of(first | {"batch": 16}) < 0.08


@pytest.mark.slow
def test_files_and_stores_are_read_and_a_resume_needs_none_of_them(tmp_path):
    table, store = tmp_path / "runs.csv", tmp_path / "old.db"
    pt.tables.write_table(earlier().table(), table)
    for seed, name in enumerate(["may", "june"]):
        earlier(seed=seed, storage=store, name=name).close()
    pt.Study({"other": pt.Int(0, 1)}, minimize="loss", storage=store, name="unrelated").close()
    whole = guided([table, store], 9)
    assert list(whole.trust) == [str(table), f"{store}: may", f"{store}: june"]
    guided([table, store], 2, storage=tmp_path / "new.db").close()
    table.unlink()
    store.unlink()
    guided([table, store], 5, storage=tmp_path / "new.db").copy(tmp_path / "copy.db")
    for storage in ("new.db", "copy.db"):
        assert guided(None, 9, storage=tmp_path / storage).trust.keys() == whole.trust.keys()
    loaded = pt.Study.load(tmp_path / "new.db")
    assert params_of(loaded) == params_of(whole) and loaded.trust == whole.trust
    assert guided([], 10, storage=tmp_path / "new.db").trust == {}


def test_a_study_does_not_learn_from_itself(tmp_path):
    store = tmp_path / "a.db"
    earlier(storage=store, name="old")
    guided(None, 3, storage=store)
    assert list(guided(store, 5, storage=store).trust) == [f"{store}: old"]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("missing.db", StorageError, "no file"),
        ("missing.csv", FileNotFoundError, "missing.csv"),
        ({"lr": [0.1, 0.2], "auc": [1, 2]}, ValueError, r"no results for loss, but \['auc'\]"),
        ({"rate": [0.1, 0.2], "loss": [1, 2]}, ValueError, "none of the settings"),
        ({"lr": [0.1], "loss": [1]}, ValueError, "1 finished trial"),
        (3, TypeError, "table must be"),
    ],
)
def test_a_useless_source_is_refused_before_anything_is_stored(source, error, message, tmp_path):
    with pytest.raises(error, match=message):
        guided([source], storage=tmp_path / "a.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("losses", [[1, 1, 1], [np.inf, 1, -np.inf], [1e308, -1e308, 0], [0, 1e-320, 0]])
def test_odd_results_and_values_do_no_harm(losses):
    source = {
        "lr": [0, 1e300, "auto"],
        "width": [-5, 2.5, None],
        "optimizer": [None, "x", "sgd"],
        "loss": losses,
    }
    study = guided(source, 8)
    assert len(study.front) and np.isfinite(list(study.trust.values())).all()


def test_several_objectives_limits_and_rules():
    sources = [earlier(seed=seed, minimize=["loss", "size"]) for seed in range(2)]
    volumes = [
        np.median(
            [guided(own, 6, seed, minimize=["loss", "size"]).hypervolume([1, 100]) for seed in range(3)]
        )
        for own in (sources, None)
    ]
    assert volumes[0] > volumes[1]
    first = guided(sources, 1, at_most={"size": 40}, require="optimizer != 'lion'").trials[0].params
    assert 25 < first["width"] <= 40 and first["optimizer"] != "lion"


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLERS, ids=lambda kind: kind.__name__)
def test_every_sampler_but_the_grid_starts_from_the_sources(kind):
    study = guided([earlier(), earlier(seed=2)], 12, sampler=kind())
    assert len(study.trials) == 12 and (study.trials[0].metrics["loss"] < 0.08) == (
        kind is not pt.samplers.Grid
    )


@pytest.mark.slow
def test_it_works_with_a_stopper_on_both_sides_and_with_many_running_trials():
    def epochs(trial):
        for epoch in range(1, 21):
            yield {"loss": loss_of(trial.params) + 1 / epoch}

    def run(trials, **options):
        study = pt.Study(SPACE, minimize="loss", stopper=pt.stoppers.Auto(max_steps=20), seed=0, **options)
        study.optimize(epochs, trials=trials)
        return study

    source = run(30)
    assert "stopped" in source.table()["state"]
    assert run(6, learn_from=source).best().metrics["loss"] < run(6).best().metrics["loss"]
    study = guided([source, earlier()], 0)
    assert len({str(study.ask().params) for _ in range(12)}) == 12
