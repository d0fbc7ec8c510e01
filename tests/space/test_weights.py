import numpy as np
import pytest
from scipy import stats

import paretune as pt
from paretune.space import Space
from tests.space.test_rules import SAMPLERS

MIX = {"web": pt.Weight(low=0.1), "code": pt.Weight(high=0.3), "books": pt.Weight(), "lr": pt.Float(0, 1)}
PLAIN = dict.fromkeys("abcd", pt.Weight())


def distance(trial):
    return sum(
        (trial.params[name] - best) ** 2 for name, best in {"web": 0.7, "code": 0.25, "books": 0.05}.items()
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLERS, ids=lambda kind: kind.__name__)
def test_every_sampler_gives_weights_that_sum_to_one_within_their_ranges(kind):
    space = MIX if kind is not pt.samplers.Grid else MIX | {"web": pt.Weight()}
    study = pt.Study(space, minimize="loss", sampler=kind(), seed=0)
    study.optimize(distance, trials=25)
    table = study.table()
    assert len(study.trials) >= 10
    assert table["web"] + table["code"] + table["books"] == pytest.approx(1, abs=1e-12)
    assert table["web"].min() >= space["web"].low and table["code"].max() <= 0.3 and table["books"].min() >= 0


def test_random_mixtures_are_uniform_and_codes_give_them_back():
    space = Space(PLAIN)
    cells = space.decode(np.random.default_rng(0).random((5000, 4)))
    assert stats.kstest(space.columns(cells)["c"], stats.beta(1, 3).cdf).statistic < 0.03
    for own in (space, Space(MIX)):
        cells = own.decode(np.random.default_rng(1).choice([0, 0.2, 0.5, 0.9, 1], (500, 4)))
        assert own.contains(cells).all()
        assert own.decode(own.encode(cells)).view(float) == pytest.approx(cells.view(float), abs=1e-12)


@pytest.mark.slow
def test_the_default_sampler_finds_a_mixture():
    studies = [pt.Study(MIX, minimize="loss", seed=seed) for seed in range(3)]
    for study in studies:
        study.optimize(distance, trials=30)
    assert np.median([study.best().metrics["loss"] for study in studies]) < 1e-3


def test_a_grid_is_the_lattice_of_mixtures():
    study = pt.Study(PLAIN, minimize="loss", sampler=pt.samplers.Grid(points=5))
    study.optimize(lambda trial: 0.0)
    assert len(study.trials) == 35


def test_groups_conditions_rules_and_storage(tmp_path):
    extra = pt.Weight(group="loss", when={"mixed": True})
    space = MIX | {"mixed": pt.Choice([False, True]), "l1": extra, "l2": extra}
    study = pt.Study(space, minimize="loss", require="books > 2 * code", storage=tmp_path / "a.db", seed=0)
    study.optimize(distance, trials=12)
    loaded = pt.Study.load(tmp_path / "a.db")
    assert repr(loaded.space) == repr(space)
    for params in (trial.params for trial in loaded.trials):
        assert params.get("l1", 0) + params.get("l2", 0) == pytest.approx(float(params["mixed"]))
        assert params["books"] > 2 * params["code"]


def test_hand_picked_weights_that_are_left_out_share_the_rest():
    study = pt.Study(PLAIN, minimize="loss", baseline={"a": 0.4})
    assert study.ask().params == pytest.approx({"a": 0.4, "b": 0.2, "c": 0.2, "d": 0.2})
    with pytest.raises(ValueError, match=r"must sum to 1, not 1\.2"):
        study.enqueue({"a": 0.6, "b": 0.6})


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": pt.Weight()}, "only Weight"),
        ({"a": pt.Weight(0.6), "b": pt.Weight(0.6)}, "no room"),
        ({"a": pt.Weight(0, 0.4), "b": pt.Weight(0, 0.4)}, "no room"),
        ({"on": pt.Int(0, 1), "a": pt.Weight(when={"on": 1}), "b": pt.Weight()}, "same when"),
        (PLAIN | {"x": pt.Int(0, 1, when={"a": pt.Float(0, 0.5)})}, "cannot depend"),
    ],
)
def test_impossible_groups_are_refused(space, message):
    with pytest.raises(ValueError, match=message):
        Space(space)
