import numpy as np
import pytest
from scipy.spatial.distance import pdist

import paretune as pt
from paretune.space import Space
from paretune.surrogates.embedding import UNIT_APART, Embedding
from tests.reference.embedding import one_hot

WIDE = {
    "x": pt.Float(0, 1),
    "kind": pt.Choice(["a", "b"]),
    "word": pt.Choice(range(20_000), when={"kind": "a"}),
}


def test_a_few_hundred_values_keep_a_column_each():
    space = Space(WIDE | {"word": pt.Choice(range(500))})
    unit = np.random.default_rng(0).random((5, 3))
    assert np.array_equal(Embedding(space, 1.0)(unit), one_hot(space, unit))


def test_the_values_of_a_wide_choice_lie_about_one_apart_in_few_columns():
    space = Space(WIDE)
    unit = np.column_stack([np.zeros((300, 2)), (np.arange(300) * 61 + 0.5) / 20_000])
    points = Embedding(space, UNIT_APART)(unit)
    assert points.shape[1] == Embedding(space, 1.0).width == 67
    assert pdist(points).min() > 0.5 and pdist(points).max() < 1.5
    assert Embedding(space, 1.0)(np.array([[0.25, 0.75, np.nan]])).tolist() == [[0.25, 0, 1] + [0] * 64]


@pytest.mark.parametrize("sampler", [pt.samplers.HORD(), pt.samplers.OPAL()], ids=repr)
@pytest.mark.slow
def test_a_wide_choice_does_not_hide_the_other_settings(sampler):
    def late_loss(seed):
        study = pt.Study(WIDE, minimize="loss", sampler=sampler, seed=seed)
        study.optimize(lambda t: abs(t.params["x"] - 0.3) + (t.params["kind"] == "b"), trials=50)
        return np.median(study.table()["loss"][25:])

    # Draws that ignore x get 0.25, even where they have learned `kind`.
    assert np.median([late_loss(seed) for seed in range(3)]) < 0.17
