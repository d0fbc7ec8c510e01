import numpy as np
import pytest

import paretune as pt
from paretune.errors import TooLargeError
from paretune.surrogates import denoise

SPACE = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}


def noisy_study(count, seed=0, **goal):
    rng = np.random.default_rng(seed)
    x, y = rng.random((2, count))
    study = pt.Study(SPACE, minimize="cost", maximize="score", **goal)
    study.add_trials({"x": x, "y": y, "cost": x, "score": x - y + rng.normal(0, 0.2, count)})
    return study


@pytest.mark.slow
@pytest.mark.parametrize(("count", "seeds"), [(150, 9), (1500, 2)])
def test_the_expected_front_is_free_of_luck(count, seeds):
    expected_gaps, lucky_gaps, errors = [], [], []
    for seed in range(seeds):
        study = noisy_study(count, seed)
        expected = study.expected_front()
        assert expected["expected_cost"] == pytest.approx(expected["x"], abs=1e-3)
        assert (np.diff(expected["expected_cost"]) >= 0).all()
        # The true front has y = 0.
        expected_gaps.extend(expected["y"])
        lucky_gaps.extend(study.table(study.front)["y"])
        errors.extend(expected["expected_score"] - (expected["x"] - expected["y"]))
    assert np.mean(expected_gaps) < 0.85 * np.mean(lucky_gaps)
    assert np.abs(errors).mean() < 0.08  # The scores of the measured front are off by over 0.2.


def test_limits_hold_for_the_means():
    assert noisy_study(150, at_least={"score": 0.5}).expected_front()["expected_score"].min() >= 0.5


def test_repeats_give_one_row():
    sampler = pt.samplers.Random()
    study = pt.Study({"n": pt.Int(1, 3)}, minimize="loss", allow_repeats=True, sampler=sampler, seed=0)
    study.optimize(lambda t: abs(t.params["n"] - 2) + np.random.default_rng(t.seed).normal(), trials=90)
    table = study.expected_front()
    assert table["n"].tolist() == [2] and abs(table["expected_loss"][0]) < 0.4


@pytest.mark.parametrize("losses", [[], [1.0], [1.0, 1.0], [np.inf, 2.0, 1.0]])
def test_few_or_odd_results(losses):
    study = pt.Study(SPACE, minimize="loss")
    for loss in losses:
        study.tell(study.ask(), loss)
    table = study.expected_front()
    assert set(table["loss"]) == set(losses[-1:]) and np.isfinite(table["expected_loss"]).all()


def test_too_many_trials_are_refused(monkeypatch):
    monkeypatch.setattr(denoise, "MAX_TRIALS", 10)
    with pytest.raises(TooLargeError, match="up to 10 trials"):
        noisy_study(11).expected_front()
