"""Equalities with a tolerance, and many limits as one metric."""

import numpy as np
import pytest

import paretune as pt
from paretune.errors import MetricError

CUBE = {f"x{index}": pt.Float(0, 1) for index in range(4)}
FLOORS = np.array([0.1, 0.2, 0.3, 0.4])


def matrix(batch):
    return np.column_stack(list(batch.params.values()))


@pytest.mark.parametrize(
    ("limits", "vector", "worst"),
    [
        ({"at_most": {"g": 0}}, [-3, 2, 1], 2),
        ({"at_least": {"g": 0}}, (-3, 2, 1), -3),
        ({"at_least": {"g": -1}, "at_most": {"g": 1}}, np.array([-3, 2, 1]), -3),
        ({"at_least": {"g": -4}, "at_most": {"g": 1}}, [-3, 2, 1], 2),
        ({"at_least": {"g": 0}, "at_most": {"g": np.inf}}, [-3, np.inf, 1], -3),
    ],
)
def test_a_vector_is_kept_as_its_entries_and_its_worst(limits, vector, worst):
    study = pt.Study(CUBE, minimize="loss", sampler=pt.samplers.Random(), **limits)
    study.tell(study.ask(), {"loss": 1, "g": vector})
    study.tell_batch(study.ask_batch(2), {"loss": [1, 1], "g": np.array([vector, vector])})
    expected = {"loss": 1, "g": worst} | {f"g[{index}]": entry for index, entry in enumerate(vector)}
    assert [trial.metrics for trial in study.trials] == [expected] * 3
    assert not len(study.front)


def test_nan_in_one_entry_fails_the_trial():
    study = pt.Study(CUBE, minimize="loss", at_most={"g": 0}, sampler=pt.samplers.Random())
    study.tell_batch(study.ask_batch(2), {"loss": [1, 2], "g": [[-1, np.nan], [-1, -1]]})
    assert [trial.state for trial in study.trials] == ["failed", "complete"]


def test_a_matrix_of_the_wrong_shape_is_refused():
    study = pt.Study(CUBE, minimize="loss", at_most={"g": 0}, sampler=pt.samplers.Random())
    with pytest.raises(MetricError, match="'g' has shape"):
        study.tell_batch(study.ask_batch(2), {"loss": [1, 2], "g": np.zeros((3, 2))})


@pytest.mark.parametrize("seed", range(3))
def test_the_corner_of_many_limits_is_found(seed):
    study = pt.Study(CUBE, minimize="loss", at_most={"g": 0}, seed=seed)
    study.optimize(
        lambda batch: {"loss": matrix(batch).sum(axis=1), "g": FLOORS - matrix(batch)},
        trials=30_000,
        vectorized=True,
        callbacks=lambda study, _: len(study.trials) > 200,
    )
    assert study.best().metrics["loss"] == pytest.approx(1, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_equalities_are_met_within_their_tolerance(seed):
    def objective(trial):
        x = np.array(list(trial.params.values()))
        return {"loss": -x.prod(), "h": [x @ x - 1, x[0] - x[1]]}

    study = pt.Study(CUBE, minimize="loss", at_least={"h": -1e-6}, at_most={"h": 1e-6}, seed=seed)
    study.optimize(objective, trials=30_000, callbacks=lambda _, trial: trial.number > 400)
    assert study.best().metrics["loss"] == pytest.approx(-1 / 16, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [pt.samplers.ParetoCMA(), pt.samplers.ParetoDE()], ids=repr)
def test_a_vector_may_show_its_length_late(sampler, tmp_path):
    def objective(trial):
        x = np.array(list(trial.params.values()))
        missed = FLOORS - x
        return {"loss": x.sum(), "g": missed.max() if trial.number < 30 else missed}

    for trials in (20, 100, 600):
        study = pt.Study(
            CUBE, minimize="loss", at_most={"g": 0}, sampler=sampler, seed=0, storage=tmp_path / "study.db"
        )
        study.optimize(objective, trials=trials)
    assert 1 <= study.best().metrics["loss"] < 1.2
