import numpy as np
import pytest
from numpy.testing import assert_array_equal

import paretune as pt
from paretune.execution.work import pack, unpack
from paretune.space import Space

MIXED = {
    "rate": pt.Float(1e-3, 1, log=True),
    "layers": pt.Int(-3, 3),
    "kind": pt.Choice(["a", "b", None]),
    "width": pt.Ordinal([16, 32.5, 64], when={"kind": "a"}),
    "bias": pt.Choice([True, False]),
    "decay": pt.Float(-1, 1, when={"kind": "b"}),
    "heads": pt.Int(1, 8, when={"kind": "b"}),
    "u": pt.Weight(),
    "v": pt.Weight(),
}


def test_the_matrix_holds_each_trials_values():
    study = pt.Study(MIXED, minimize="loss", sampler=pt.samplers.Random(), seed=0)
    batch = study.ask_batch(60)
    rows = [trial.params | {"kind": ["a", "b", None].index(trial.params["kind"])} for trial in study.trials]
    assert batch.matrix.dtype == np.float64
    assert_array_equal(batch.matrix, [[row.get(name, np.nan) for name in MIXED] for row in rows])


@pytest.mark.parametrize("send", [lambda batch: batch, lambda batch: unpack(pack(batch))])
def test_changing_the_matrix_changes_nothing_else(send):
    study, twin = (pt.Study(MIXED, minimize="loss", sampler=pt.samplers.Random(), seed=0) for _ in range(2))
    batch, expected = send(study.ask_batch(30)), twin.ask_batch(30)
    assert_array_equal(batch.matrix, expected.matrix)
    batch.matrix[:] = 7
    assert list(batch.params) == list(MIXED)
    for name, column in expected.params.items():
        assert batch.params[name].dtype == column.dtype
        assert_array_equal(batch.params[name], column)
    assert [trial.params for trial in study.trials] == [trial.params for trial in twin.trials]


def test_a_vectorised_objective_can_read_the_matrix_alone(monkeypatch):
    monkeypatch.delattr(Space, "columns")
    study = pt.Study(
        {f"x{i}": pt.Float(-1, 1) for i in range(20)},
        minimize="loss",
        seed=0,
        sampler=pt.samplers.ParetoCMA(),
    )
    study.optimize(lambda batch: ((batch.matrix - 0.3) ** 2).sum(axis=1), trials=500, vectorized=True)
    best = study.best()
    assert best.metrics["loss"] == pytest.approx(sum((x - 0.3) ** 2 for x in best.params.values()))


def test_a_wide_space_converts_as_its_settings_do_alone():
    settings = {f"x{i}": pt.Float(-i, i**3) for i in range(1, 20)} | {
        "fixed": pt.Float(2, 2),
        "n": pt.Int(0, 1),
        "rate": pt.Float(1e-3, 1, log=True),
        "child": pt.Float(-1e308, 1e308, when={"n": 1}),
    }
    unit = np.random.default_rng(0).uniform(-0.2, 1.2, (50, len(settings)))
    unit[0] = np.nan
    space = Space(settings)
    cells = space.decode(unit)
    codes = space.encode(cells)
    assert_array_equal(np.isnan(codes[:, -1]), cells[:, -3] == 0)
    for index, setting in enumerate(settings.values()):
        alone, is_active = Space({"x": setting.replace(when=None)}), ~np.isnan(codes[:, index])
        assert_array_equal(cells[is_active, index], alone.decode(unit[is_active, index, None])[:, 0])
        assert_array_equal(codes[is_active, index], alone.encode(cells[is_active, index, None])[:, 0])
