import numpy as np
import pytest

import paretune as pt
from paretune.samplers import ParetoCMA, Scalarized


def concave(trial):
    x, y = trial.params.values()
    return {"a": x + y, "b": 1000 * (1 - x**2 + y)}


def search(trials, seed=0, **options):
    space = {"x": pt.Float(0, 1), "y": pt.Float(0, 1)}
    study = pt.Study(space, minimize=["a", "b"], sampler=Scalarized(ParetoCMA(), **options), seed=seed)
    study.optimize(concave, trials=trials)
    return study


@pytest.mark.parametrize(("method", "is_inside"), [("sum", False), ("chebyshev", True)])
def test_only_chebyshev_reaches_the_inside_of_a_concave_front(method, is_inside):
    study = search(200, method=method, weights={"a": 1, "b": 0.001}, normalize=False)
    assert (0.2 < np.median(study.table()["x"][-40:]) < 0.9) == is_inside


@pytest.mark.slow
def test_changing_weights_cover_the_front():
    volumes = [search(600, seed).hypervolume({"a": 1, "b": 1000}) for seed in range(9)]
    assert np.median(volumes) > 290  # The whole front has 333, and fixed weights find 240.


def test_weights_must_name_the_objectives():
    with pytest.raises(ValueError, match=r"keys \['a', 'b'\]"):
        search(1, weights={"a": 1})
