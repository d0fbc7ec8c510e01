import numpy as np
import pytest

import paretune as pt

SPACE = {"x": pt.Float(-1e308, 1e308), "n": pt.Int(-(2**62), 2**62), "kind": pt.Choice([0, 1, 2])}
LOSSES = [[0, 5e-324, 1e-323], [0, 5e-324, 5e-324, 1, 1e308], [1e308, -1e308, np.inf, -np.inf]]
SAMPLERS = ["GP", "PPE", "HORD", "OPAL", "ParetoCMA", "ParetoDE", "Grid", "Expanding", "Scalarized"]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("values", LOSSES)
def test_ranges_and_losses_at_the_ends_of_the_floats_stop_no_sampler(name, values):
    rng, sampler = np.random.default_rng(0), getattr(pt.samplers, name)()
    study = pt.Study(SPACE, minimize=["a", "b"], at_most={"c": 0}, sampler=sampler, seed=0)
    for _ in range(25):
        study.tell(study.ask(), dict(zip("abc", rng.choice(values, 3), strict=True)))
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 25
    assert np.isfinite(study.table()["x"]).all()
